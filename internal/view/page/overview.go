package page

import (
	"cmp"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/view/report"
)

const (
	// reusePerHost makes an overview last in proportion to its cost: 2 s with 10,000 hosts.
	// Making overviews then takes the same small share of a core, however many hosts and readers there are.
	reusePerHost = 200 * time.Microsecond
	// longestReuse keeps a page within one refresh of the truth.
	longestReuse = 3 * time.Second
	// usualLag is how long an operator may take to read an active set before that is worth a notice.
	usualLag = time.Minute
)

// overview is all that the pages need to know about every host. It never
// changes, and does not hold on to the result, which may be large.
type overview struct {
	report.Summary
	Time     time.Time
	problems []string
	// waits has the first few commands that a person may have to run, those that clients wait for first.
	waits []*report.Wait
	// lagging counts the hosts whose local operator has been behind for longer than usualLag.
	lagging int
	// causes has the worst first. Those of the hosts that are fine come last.
	causes []cause
}

// cause is the hosts that have the same trouble, or none.
type cause struct {
	Harm    report.Harm
	Concern string
	// Since is when the first of the hosts began to have it, if that is known.
	Since time.Time
	// Names has first the hosts that have something to show, such as a drain.
	Names []string
}

func newOverview(describer report.Describer, now time.Time) overview {
	outline := describer.Outline(now)
	o := overview{Summary: outline.Summarize(), Time: now, problems: outline.Problems}

	var notable, plain []*report.Host
	var waits, failbacks []*report.Wait
	for i := range outline.Hosts {
		host := &outline.Hosts[i]
		if host.Urgency() > report.AllWell {
			notable = append(notable, host)
		} else {
			plain = append(plain, host)
		}
		if host.Wait != nil {
			waits = append(waits, host.Wait)
		} else if host.Failback != nil {
			failbacks = append(failbacks, host.Failback)
		}
		if !host.LaggingSince.IsZero() && now.Sub(host.LaggingSince) > usualLag {
			o.lagging++
		}
	}
	o.waits = slices.Clone(first(append(waits, failbacks...), mostUnfolded))
	o.causes = foldByConcern(slices.Concat(notable, plain))
	return o
}

func foldByConcern(hosts []*report.Host) []cause {
	var causes []cause
	position := map[string]int{}
	for _, host := range hosts {
		concern := host.Concern()
		i, seen := position[concern]
		if !seen {
			i = len(causes)
			position[concern] = i
			causes = append(causes, cause{Harm: host.Harm(), Concern: concern})
		}
		causes[i].Since = deadline.Earliest(causes[i].Since, host.TroubleSince())
		causes[i].Names = append(causes[i].Names, host.Name)
	}
	// The number of hosts is left out of the order, so that causes do not swap places under the reader.
	slices.SortFunc(causes, func(a, b cause) int {
		return cmp.Or(cmp.Compare(b.Harm, a.Harm), cmp.Compare(a.Concern, b.Concern))
	})
	return causes
}

func (o overview) standsAt(now time.Time) bool {
	return now.Sub(o.Time) < min(time.Duration(o.Hosts)*reusePerHost, longestReuse)
}
