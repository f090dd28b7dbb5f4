package compat

import (
	"fmt"
	"regexp"

	"example.com/coredns-activegroups/test/lab"
)

func annotationsOf(e *env, c *lab.Cluster, h lab.Host) map[string]string {
	e.T.Helper()
	record, err := c.Record(h.RecordName())
	e.Must(err)
	return record.Metadata.Annotations
}

func testAnnotations(e *env) {
	e.Must(e.Two.Annotate(drained.RecordName(), "activegroups/drain", "demo-02"))
	e.UntilServed(drained.Name, e.One)
	e.Must(e.One.Annotate(allDrained.RecordName(), "activegroups/drain", "demo-01,demo-02"))
	e.UntilMetric(e.One.Server, `coredns_activegroups_drain_ignored{`, 1)

	e.Must(e.One.Annotate(standby.RecordName(), "activegroups/priority", "demo-02 demo-01"))
	e.UntilServed(standby.Name, e.Two)
	e.Must(e.One.Annotate(standby.RecordName(), "activegroups/priority", "demo-01,demo-02 demo-03"))
	e.UntilServed(standby.Name, e.Both...)
	e.Must(e.One.Annotate(standby.RecordName(), "activegroups/priority", "demo-02"))
	e.UntilServed(standby.Name, e.Two)

	// A nudge is the active set and a count, which goes on from the stored one.
	e.Must(e.One.Annotate(lagging.RecordName(), "activegroups/nudge", "demo-01#4100"))
	setStatus(e, e.One, lagging, fmt.Sprintf(`"zoneDomainName":%q,"activeGroups":"demo-01"`, lagging.Name))
	want := regexp.MustCompile(`^demo-01,demo-02#41\d\d$`)
	e.Until(func() error {
		got := annotationsOf(e, e.One, lagging)["activegroups/nudge"]
		if !want.MatchString(got) {
			return fmt.Errorf("the nudge annotation is %q, which does not match %s", got, want)
		}
		return nil
	})
}
