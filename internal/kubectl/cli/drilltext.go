package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/coredns-activegroups/internal/kubectl/drill"
)

type drillResult struct {
	Version  int    `json:"version"`
	Host     string `json:"host"`
	Group    string `json:"group,omitempty"`
	Observed bool   `json:"observed"`
	// Drain names the object, and Moved has every host that it moved.
	Drain string   `json:"drain,omitempty"`
	Moved []string `json:"moved,omitempty"`
	// Request is what each address was sent.
	Request string `json:"request"`
	drill.Outcome
}

func (r drillResult) printText(t *textWriter) {
	switch start := r.Start.Format(time.RFC3339); {
	case r.Start.IsZero():
		t.line("Drill of %s: no request has failed.", r.Host)
	case r.Observed:
		t.line("Drill of %s: times are from the first failed request, at %s.", r.Host, start)
	default:
		t.line("Drill of %s: times are from the drain of %s, at %s.", r.Host, r.Group, start)
	}
	t.line("")
	t.row("WATCHED", "LEFT AFTER", "PAST THE TTL", "QUERIES", "UNANSWERED")
	for _, source := range r.Sources {
		left, pastTTL := cmp.Or(source.Failure, "has not left"), "-"
		if source.HasLeft {
			left = fmt.Sprintf("%.1f s", source.Seconds)
		}
		if source.Untested {
			left = "not tested: it had another address"
		}
		if source.PastTTLSeconds > 0 {
			pastTTL = fmt.Sprintf("%.1f s", source.PastTTLSeconds)
		}
		t.row(source.String(), left, pastTTL, strconv.Itoa(source.Queries), strconv.Itoa(source.Unanswered))
	}
	t.line("")
	t.row("ADDRESS", "REQUESTS", "FAILED", "LAST FAILURE")
	for _, address := range r.Addresses {
		failure := cmp.Or(address.Failure, "-")
		if address.TurnedAway != "" && address.Failure == "" {
			failure = "none, but it " + address.TurnedAway
		}
		t.row(address.Address, strconv.Itoa(address.Requests), strconv.Itoa(address.Failed), failure)
	}
	t.line("")
	t.line("Each request was %s.", r.Request)
	r.printVerdict(t)
}

func (r drillResult) printVerdict(t *textWriter) {
	if r.ExpirySeconds > 0 {
		t.line("By its TTL, the name servers' last answer with %s ran out after %.1f s.", commaList(r.Left), r.ExpirySeconds)
	}
	if r.Seconds > 0 {
		t.line("Clients had left after %.1f s. The objective is %g s.", r.Seconds, r.WithinSeconds)
	}
	if r.Seconds > r.WithinSeconds && r.QuorumSeconds > 0 {
		t.line("The quorum may wait for %g s on top of that.", r.QuorumSeconds)
	}
	if slices.ContainsFunc(r.Sources, func(source drill.SourceReport) bool { return source.Untested }) {
		t.line("A resolver that had none of the group's addresses had nothing to leave. To test it, drill the other group.")
	}
	if r.Seconds > 0 && !r.Observed {
		t.line("A real failure has to be found first, which takes longer. --observe times that too.")
	}
	if r.Returned {
		t.line("%s has its traffic back.", r.Group)
	}
	for _, problem := range r.Problems {
		t.line("FAILED: %s.", problem)
	}
	if len(r.Problems) == 0 && r.Seconds > 0 {
		t.line("The drill has passed.")
	}
}
