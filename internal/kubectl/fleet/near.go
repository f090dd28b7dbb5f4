package fleet

import (
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/wording"
)

// SuggestHost returns "; did you mean X?" for the hosts whose names are near a typed one, or "".
func SuggestHost(typed string, hosts []Host) string {
	return SuggestHostName(typed, displayNames(hosts))
}

// SuggestHostName is SuggestHost for hosts of which only the names are known.
func SuggestHostName(typed string, names []string) string {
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
func suggestGroup(typed string, hosts []Host) string {
	var groups []string
	for _, host := range hosts {
		for _, group := range host.Decision.Groups {
			groups = append(groups, group.Name)
		}
	}
	return SuggestAmong(typed, groups)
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
