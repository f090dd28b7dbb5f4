package slips

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/wording"
)

// Known is the groups that exist.
type Known struct {
	// groups is sorted.
	groups []string
	// groupOf has a group of each cluster that has a site.
	groupOf map[string]string
}

// KnownIn returns the groups of all sites. A cluster that has no site yet is taken to have a group of its own name.
func KnownIn(decisions result.Decisions, clusters []string) Known {
	known := Known{groupOf: map[string]string{}}
	groups := map[string]struct{}{}
	for host := range decisions.Hosts() {
		for _, site := range host.Sites {
			groups[site.Group] = struct{}{}
			known.groupOf[site.Cluster] = site.Group
		}
	}
	for _, cluster := range clusters {
		if _, hasSite := known.groupOf[cluster]; !hasSite {
			groups[cluster] = struct{}{}
		}
	}
	known.groups = slices.Sorted(maps.Keys(groups))
	return known
}

// Explain returns "" for a group that exists. For any other it says so, and what was probably meant.
func (k Known) Explain(group string) string {
	if _, exists := slices.BinarySearch(k.groups, group); exists {
		return ""
	}
	text := fmt.Sprintf("no cluster has the group %q", group)
	if actual, isCluster := k.groupOf[group]; isCluster {
		return text + "; that is the name of a cluster, whose group is " + actual
	}
	if suggestion := wording.Suggest(group, k.groups); suggestion != "" {
		return text + suggestion
	}
	const mostListed = 8
	return text + "; the groups include " + strings.Join(k.groups[:min(len(k.groups), mostListed)], ", ")
}
