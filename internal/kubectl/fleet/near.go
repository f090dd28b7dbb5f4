package fleet

import (
	"fmt"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/wording"
)

// SuggestHost returns "; did you mean X?" for the names that are near a typed one, or "".
func SuggestHost(typed string, names []string) string {
	if suggestion := wording.Suggest(typed, names); suggestion != "" {
		return suggestion
	}
	// People also type just the start of a name.
	longer := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, typed+".") })
	if len(longer) == 0 {
		return ""
	}
	return "; did you mean " + FirstFew(longer) + "?"
}

// suggestGroup returns the hosts' groups that are near a typed one or, if none is, the first few that they have.
func suggestGroup(typed string, hosts Hosts) string {
	var groups []string
	for _, host := range hosts {
		for _, group := range host.Groups {
			groups = append(groups, group.Name)
		}
	}
	return SuggestAmong(typed, groups)
}

// Roster returns the hosts' groups.
func (hosts Hosts) Roster() decide.Roster {
	var roster decide.Roster
	for _, host := range hosts {
		for _, group := range host.Groups {
			isListed := slices.ContainsFunc(roster, func(member decide.Member) bool { return member.Group == group.Name })
			if !isListed && len(group.Clusters) > 0 {
				roster = append(roster, decide.Member{Group: group.Name, Cluster: group.Clusters[0]})
			}
		}
	}
	return roster
}

// SuggestAmong returns the end of an error about a typed name: the near names or, if none is near, the first few.
func SuggestAmong(typed string, names []string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	names = slices.DeleteFunc(names, func(name string) bool { return name == typed || name == "" })
	if suggestion := wording.Suggest(typed, names); suggestion != "" || len(names) == 0 {
		return suggestion
	}
	return "; the choices are " + FirstFew(names)
}

// FirstFew names the first few of a list that may have thousands.
func FirstFew(names []string) string {
	const few = 3
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}
