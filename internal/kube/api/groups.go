package api

import (
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

// SplitGroups reads a comma-separated list as a sorted set.
func SplitGroups(list string) []string {
	var groups []string
	for group := range strings.SplitSeq(list, ",") {
		if group = strings.TrimSpace(group); group != "" {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

var recentGroups, _ = lru.New[string, []string](256) // only a size below 1 is an error

// sharedGroups is SplitGroups with a result that must not be changed. Each
// cluster's record repeats the list for every primary, so copies would grow
// with the cube of the clusters.
func sharedGroups(list string) []string {
	const longestShared = 4 << 10
	groups, known := recentGroups.Get(list)
	if !known {
		if groups = slices.Clip(SplitGroups(list)); len(list) <= longestShared {
			recentGroups.Add(list, groups)
		}
	}
	return groups
}
