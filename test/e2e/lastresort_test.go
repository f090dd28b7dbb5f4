package e2e

import (
	"net/http"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// governHost gives every cluster a FailoverPolicy for one host, with one more field.
func governHost(e *env, h lab.Host, field string, value any) {
	obj := map[string]any{
		"apiVersion": object.OwnGroupVersion,
		"kind":       "FailoverPolicy",
		"metadata":   lab.Metadata{Name: h.RecordName()},
		"spec":       map[string]any{"hosts": []string{h.Name}, field: value},
	}
	path := object.Policies.Prefix + "/namespaces/" + lab.Namespace + "/" + object.Policies.Plural
	for _, c := range e.Both {
		e.Must(c.Call(http.MethodPost, path, obj, nil))
	}
}

func testLastResort(e *env) {
	byAddress, byName := labtest.Host("by-address"), labtest.Host("by-name")
	lastResorts := map[lab.Host]string{byAddress: "192.0.2.99", byName: "sorry.example.com"}
	for h, lastResort := range lastResorts {
		governHost(e, h, "lastResort", []string{lastResort})
		e.Must(e.Publish(h))
	}
	for h := range lastResorts {
		e.Healthy(h)
	}

	traffic := e.Traffic(e.Servers(), byAddress.Name, byName.Name)
	for h := range lastResorts {
		e.One.App.Fail(h.Name)
		e.Two.App.Fail(h.Name)
	}
	for h, lastResort := range lastResorts {
		for _, label := range []string{"", "klb.", "geo-na.klb.", "demo-01.klb.", "demo-02.klb."} {
			e.UntilAll(func(s *lab.Server) error { return s.HasAddresses(label+h.Name, lastResort) })
		}
		assert.EqualValues(e.T, 5, ask(e, e.One.Server, h.Name, dns.TypeA).Answer[0].Header().Ttl)
		e.UntilLogged(e.One.Server, h.Name+" works: answering with its last resort")
	}
	e.UntilMetric(e.One.Server, "coredns_activegroups_last_resort", 2)
	traffic.Flow()

	for h := range lastResorts {
		e.One.App.Recover(h.Name)
		e.Two.App.Recover(h.Name)
	}
	for h := range lastResorts {
		e.UntilServed(h.Name, e.Both...)
	}
	assert.Equal(e.T, append(lab.Gateways(e.Both...), "192.0.2.99", "sorry.example.com"), traffic.Stop().Addresses)
}
