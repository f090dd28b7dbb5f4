package compat

import (
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/stretchr/testify/assert"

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

// testEvents reads the Events of the changes that testAnnotations made.
func testEvents(e *env) {
	path := "/api/v1/namespaces/" + lab.Namespace + "/events?fieldSelector=involvedObject.name=" + standby.RecordName()
	untilReleased(e, "json/event.txt", func() []string {
		return withPrefix("items[].", jsonFacts(e.T, get(e, e.One, path)))
	})

	// During an upgrade, old and new replicas write an Event once only if they give it the same name.
	record, err := e.One.Record(standby.RecordName())
	e.Must(err)
	sum := sha256.Sum256([]byte(record.Metadata.UID + " demo-01,demo-02"))
	assert.Contains(e.T, get(e, e.One, path), fmt.Sprintf(`"name":"standby.%x"`, sum[:8]))
}
