package e2e

import (
	"fmt"
	"slices"
	"strings"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// testHugeObjects needs the operators stopped.
func testHugeObjects(e *env) {
	ns1, echo, huge := e.One.Server, labtest.Host("echo"), labtest.Host("huge")
	for _, c := range e.Both {
		e.Must(c.PutAccepted(huge))
	}
	e.UntilServed(echo.Name, e.Both...)
	e.UntilServed(huge.Name, e.Both...)
	traffic := e.Traffic(e.Servers(), echo.Name, huge.Name)

	var priority strings.Builder
	for i := 0; priority.Len() < 255<<10; i++ {
		fmt.Fprintf(&priority, "g%d ", i)
	}
	e.Must(e.Two.Annotate(huge.RecordName(), "activegroups/priority", priority.String()))

	ownership := make([]string, 28_000)
	for i := range ownership {
		ownership[i] = fmt.Sprintf("heritage=external-dns,external-dns/owner=%d", i)
	}
	owned := labtest.Host("owned").Name
	var endpoints []lab.Endpoint
	for texts := range slices.Chunk(ownership, 500) {
		name := fmt.Sprintf("t%d.%s", len(endpoints), owned)
		endpoints = append(endpoints, lab.Endpoint{Name: name, Type: "TXT", TTL: 60, Targets: texts})
	}
	e.Must(e.One.Put(lab.ZoneRecord("owned", owned, endpoints...)))

	timed(e, "a false probe to the answers, just after the huge objects", func() {
		e.Must(e.Two.SetVerdict(e.Two.ProbeName(echo), false))
		e.UntilServed(echo.Name, e.One)
	})
	const refused = "annotation activegroups/priority on DNSRecord %s/%s is ignored: it has %d bytes, and the limit is 16384"
	e.UntilLogged(ns1, fmt.Sprintf(refused, lab.Namespace, huge.RecordName(), priority.Len()))
	e.UntilLogged(ns1, "owned: it is not served: it has 28000 ownership strings, and the limit is 5000")
	e.UntilServed(huge.Name, e.Both...)
	traffic.Stop()
}
