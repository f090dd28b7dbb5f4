package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/wording"
)

// knownGroups is the groups that exist.
type knownGroups struct {
	// names is sorted.
	names  []string
	roster decide.Roster
	// groupOf has a group of each cluster that has a site.
	groupOf map[string]string
	// hints remembers what was probably meant, because thousands of records may have the same annotation.
	hints map[string]string
}

// groupsIn returns the groups of all sites. A cluster that has no site yet is taken to have a group of its own name.
func groupsIn(latest *result.Result) *knownGroups {
	known := &knownGroups{groupOf: map[string]string{}, hints: map[string]string{}}
	clusterOf := map[string]string{}
	for host := range latest.Hosts() {
		for _, site := range host.Sites {
			clusterOf[site.Group] = site.Cluster
			known.groupOf[site.Cluster] = site.Group
		}
	}
	for _, cluster := range latest.Clusters {
		if _, hasSite := known.groupOf[cluster.Name]; !hasSite {
			clusterOf[cluster.Name] = cluster.Name
		}
	}
	known.names = slices.Sorted(maps.Keys(clusterOf))
	for _, name := range known.names {
		known.roster = append(known.roster, decide.Member{Group: name, Cluster: clusterOf[name]})
	}
	return known
}

// unknown finds the groups that do not exist. where says who names them.
func (k *knownGroups) unknown(cluster, where string, groups []string) []finding {
	var found []finding
	for _, group := range groups {
		if _, exists := k.roster.Meant(group); exists {
			continue
		}
		// Looking for what was meant is slow.
		if _, isHinted := k.hints[group]; !isHinted && len(k.hints) < mostSlips {
			k.hints[group] = k.hint(group)
		}
		text := fmt.Sprintf("in %s, no cluster has the group %q%s", where, group, k.hints[group])
		if len(k.hints) < mostSlips && k.roster.MistakenFor(group, groups) != "" {
			text = fmt.Sprintf("%s is refused, and what was in force stays: no cluster has the group %q%s", where, group, k.hints[group])
		}
		found = append(found, finding{kind: UnknownGroup, cluster: cluster, text: text, condition: v1alpha1.ConditionUnknownGroup, reason: "NoSuchGroup"})
	}
	return found
}

func (k *knownGroups) hint(group string) string {
	if actual, isCluster := k.groupOf[group]; isCluster {
		return "; that is the name of a cluster, whose group is " + actual
	}
	const mostListed = 8
	return cmp.Or(wording.Suggest(group, k.names), "; the groups include "+strings.Join(k.names[:min(len(k.names), mostListed)], ", "))
}

// inPriority finds the slips in some tiers.
func (k *knownGroups) inPriority(cluster, where string, tiers []object.Tier) []finding {
	found := k.unknown(cluster, where, slices.Concat(tiers...))
	if len(tiers) == 1 && len(tiers[0]) > 1 && slices.Equal(tiers[0], k.names) {
		text := fmt.Sprintf("%s puts every group into one tier, so all serve at once; did you mean %d tiers?", where, len(tiers[0]))
		found = append(found, finding{kind: PriorityConflict, cluster: cluster, text: text})
	}
	return found
}

func samePriority(a, b []object.Tier) bool {
	inOneCase := func(tier object.Tier) []string { return object.SplitGroups(strings.ToLower(strings.Join(tier, ","))) }
	return slices.EqualFunc(a, b, func(x, y object.Tier) bool { return slices.Equal(x, y) || slices.Equal(inOneCase(x), inOneCase(y)) })
}

// showPriority writes tiers as the Corefile does.
func showPriority(tiers []object.Tier) string {
	if len(tiers) == 0 {
		return "not set"
	}
	return fmt.Sprintf("%.200q", object.FormatPriority(tiers))
}
