package decide

import (
	"slices"
	"strings"
)

// Explain says why the set went from before to after, either of which may be nil.
func Explain(before, after *Decision) string {
	if after == nil {
		return "no cluster has the host any more"
	}
	var wasActive, reasons []string
	if before != nil {
		wasActive = before.Active
	}
	for _, group := range after.Groups {
		if before == nil || group.State.Serves() != slices.Contains(wasActive, group.Name) {
			reasons = append(reasons, group.Name+": "+group.Reason)
		}
	}
	for _, name := range wasActive {
		if _, found := after.Group(name); !found {
			reasons = append(reasons, name+": no longer has the host")
		}
	}
	return strings.Join(reasons, "; ")
}
