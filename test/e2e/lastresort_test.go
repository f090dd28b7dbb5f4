package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

// The Corefile has no `within`.
func TestWhatPoliciesAnswer(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{})
	byAddress, byName, weighted := labtest.Host("by-address"), labtest.Host("by-name"), labtest.Host("weighted")
	hung := referenceHost("hung")
	lastResorts := map[lab.Host]string{byAddress: "192.0.2.99", byName: "sorry.example.com"}
	for h, lastResort := range lastResorts {
		governHost(e, h, "lastResort", []string{lastResort})
	}
	governHost(e, hung, "within", "5s")
	hosts := []lab.Host{byAddress, byName, hung}
	for _, h := range hosts {
		e.Must(e.Publish(h))
	}
	for _, h := range hosts {
		e.Healthy(h)
	}

	e.Run("a host goes to its last resort, and back", func(e *env) {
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
	})

	e.Run("a hang fails over by the policy's within", func(e *env) {
		for _, s := range e.Servers() {
			e.UntilMetric(s, fmt.Sprintf("coredns_activegroups_worst_case_seconds{check=%q,host=%q}", "request", hung.Name), 5)
			e.UntilMetric(s, "coredns_activegroups_objective_missed_hosts", 0)
		}
		published := verdictsIn(e, e.Two)
		require.Len(e.T, published, 1)
		assert.InDelta(e.T, 2.5, published[0].LifetimeSeconds, 0)

		e.Two.App.Hang(hung.Name)
		timed(e, "hang to dropped on both servers", func() { e.UntilServed(hung.Name, e.One) })
		assert.True(e.T, probeIs(e, e.Two, hung, true))
		e.Two.App.Recover(hung.Name)
		e.UntilServed(hung.Name, e.Both...)
	})

	e.Run("weights of 90 and 10 give those shares", func(e *env) {
		for c, weight := range map[*lab.Cluster]string{e.One: "90", e.Two: "10"} {
			record := c.Source(weighted)
			i := slices.IndexFunc(record.Spec.Endpoints, func(endpoint lab.Endpoint) bool {
				return slices.Contains(endpoint.Properties, lab.Property{Name: "weight", Value: "100"})
			})
			record.Spec.Endpoints[i].Properties = []lab.Property{{Name: "weight", Value: weight}}
			e.Must(c.Put(record))
		}
		e.UntilSettled(weighted.Name, e.Both...)
		e.UntilAll(func(s *lab.Server) error {
			// The bounds are over four standard deviations away.
			const queries = 5000
			got, err := timesAnswered(s, weighted.Name, e.Two.Gateway, queries)
			if err == nil && (got < 8*queries/100 || got > 12*queries/100) {
				return fmt.Errorf("%s gives %s %d of %d answers", s.Name, e.Two.Name, got, queries)
			}
			e.T.Logf("measured: %s gives %s %d of %d answers", s.Name, e.Two.Name, got, queries)
			return err
		})
	})
}

func timesAnswered(s *lab.Server, host, address string, queries int) (int, error) {
	count := 0
	for range queries {
		reply, err := s.Query(host, dns.TypeA)
		if err != nil {
			return 0, err
		}
		addresses, err := lab.AddressesOf(reply)
		if err != nil {
			return 0, err
		}
		if slices.Contains(addresses, address) {
			count++
		}
	}
	return count, nil
}
