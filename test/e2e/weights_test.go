package e2e

import (
	"fmt"
	"slices"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func testWeights(e *env) {
	weighted := labtest.Host("weighted")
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
