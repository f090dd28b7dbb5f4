package decide

import (
	"slices"
	"strings"
)

// TXTPrefix in front of a scope makes the name that the operator looks up.
const TXTPrefix = "kuadrant-active-groups."

// TXT returns the text of the active-groups record.
func (d *Decision) TXT() string { return "version=1;groups=" + strings.Join(d.Active, "&&") }

// Explain says why the set went from before to after, either of which may be nil.
func Explain(before, after *Decision) string {
	if after == nil {
		return "no cluster has the host any more"
	}
	var was, reasons []string
	if before != nil {
		was = before.Active
	}
	for _, group := range after.Groups {
		if before == nil || group.State.Serves() != slices.Contains(was, group.Name) {
			reasons = append(reasons, group.Name+": "+group.Reason)
		}
	}
	for _, name := range was {
		if !slices.ContainsFunc(after.Groups, func(g Group) bool { return g.Name == name }) {
			reasons = append(reasons, name+": no longer has the host")
		}
	}
	return strings.Join(reasons, "; ")
}
