package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const (
	wrongNamespaceMetric = `coredns_activegroups_problems{kind="wrong-namespace"}`
	overQuotaMetric      = `coredns_activegroups_problems{kind="over-quota"}`
	// strayGateway is a loopback address at which nothing listens.
	strayGateway = "127.0.2.66"
)

func TestTenants(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Corefile: lab.Corefile{Status: true}})
	ns1, echo := e.One.Server, labtest.Host("echo")
	e.Healthy(echo)
	for _, c := range e.Both {
		createNamespace(e, c, "staging")
	}

	e.Run("a staging copy adds no address, drains nothing and fails nothing", func(e *env) {
		traffic := e.Traffic(e.Servers(), echo.Name)
		stray := e.Two.Source(lab.Host{Name: echo.Name, Address: strayGateway})
		stray.Metadata.Namespace = "staging"
		stray.Metadata.Annotations = map[string]string{"activegroups/drain": e.One.Name}
		e.Must(e.Two.Put(stray))
		e.Until(func() error {
			probes, err := e.Two.Kubectl(e.T.Context(), "", "get", "dnshealthcheckprobes", "-n", "staging", "-o", "jsonpath={..healthy}")
			if err == nil && probes != "false" {
				err = fmt.Errorf("the copy's probe is %q", probes)
			}
			return err
		})
		for _, s := range e.Servers() {
			e.UntilMetric(s, wrongNamespaceMetric, 1)
		}
		e.UntilLogged(ns1, "DNSRecord staging/echo is ignored: echo.k.example.com belongs to namespace api-gateway")
		assert.Contains(e.T, newShell(e).ag(4, "check"), "wrong-namespace in demo-02: DNSRecord staging/echo is ignored")
		traffic.Flow()
		traffic.StopUnmoved(e.Both...)
		deleteRecordsIn(e, e.Two, "staging")
		e.UntilMetric(ns1, wrongNamespaceMetric, 0)
	})

	e.Run("a host may have another namespace in each cluster", func(e *env) {
		shop := labtest.Host("shop")
		createNamespace(e, e.Two, "shop-two")
		e.Must(e.Two.PutSecret(lab.Secret{
			Metadata:   lab.Metadata{Namespace: "shop-two", Name: "coredns", Labels: map[string]string{"kuadrant.io/default-provider": "true"}},
			Type:       "kuadrant.io/coredns",
			StringData: map[string]string{"ZONES": lab.Zone, "NAMESERVERS": e.Two.Server.Address},
		}))
		e.Must(e.One.Put(e.One.Source(shop)))
		e.UntilVerdict(e.One, shop, true)
		elsewhere := e.Two.Source(shop)
		elsewhere.Metadata.Namespace = "shop-two"
		e.Must(e.Two.Put(elsewhere))
		e.UntilServed(shop.Name, e.Both...)

		e.Must(ns1.Restart(e.T.Context()))
		e.Must(ns1.Serves(shop.Name, e.Both...))
		e.One.App.Fail(shop.Name)
		e.UntilServed(shop.Name, e.Two)
	})

	e.Run("allow binds labelled records, and a root host above", func(e *env) {
		e.Reconfigure(lab.Corefile{Status: true, ActiveGroups: "allow echo.k.example.com api-gateway"})
		traffic := e.Traffic(e.Servers(), echo.Name)
		own := lab.Endpoint{Name: "own." + lab.Zone, Type: "A", Targets: []string{strayGateway}}
		taken := lab.Endpoint{Name: e.One.Name + ".klb." + echo.Name, Type: "A", Targets: []string{strayGateway}}
		for _, record := range []lab.Record{lab.ZoneRecord("same", echo.Name, taken), lab.ZoneRecord("above", lab.Zone, own, taken)} {
			record.Metadata.Namespace = "staging"
			delete(record.Metadata.Labels, "kuadrant.io/authoritative-record")
			e.Must(e.One.Put(record))
		}
		e.Until(func() error { return ns1.HasAddresses(own.Name, strayGateway) })
		e.UntilLogged(ns1, "DNSRecord staging/same is ignored: `allow` keeps echo.k.example.com for api-gateway")
		e.UntilLogged(ns1, "DNSRecord staging/above is used without its endpoints for names such as")
		assert.NotContains(e.T, ns1.Log(), "DNSRecord api-gateway/", "the operator's own records are all allowed")
		traffic.Flow()
		traffic.StopUnmoved(e.Both...)
	})

	for _, c := range e.Both {
		c.Operator.Kill()
	}
	e.Run("large records count against their own namespace, and only if they can be served", func(e *env) {
		createNamespace(e, e.Two, "bulk")
		for i := range 6 {
			outside := largeRecord(fmt.Sprint("outside-", i), "example.org")
			outside.Spec.Delegate = true
			e.Must(e.Two.Put(outside))
		}
		for i := range 6 {
			inside := largeRecord(fmt.Sprint("inside-", i), lab.Zone)
			inside.Metadata.Labels = map[string]string{"kuadrant.io/coredns-zone-name": lab.Zone}
			e.Must(e.Two.Put(inside))
		}
		const refusal = "namespace bulk are over its quota of 4 MiB in large objects, so bulk/inside-4 and newer ones are ignored"
		e.Must(ns1.Restart(e.T.Context()))
		for _, s := range e.Servers() {
			e.UntilLogged(s, refusal)
			e.UntilMetric(s, overQuotaMetric, 1)
		}
		assert.Contains(e.T, newShell(e).ag(4, "check"), refusal)
		e.Until(func() error { return hasText(e.Two.Server, "inside-3") })
		require.Error(e.T, hasText(e.Two.Server, "inside-4"))
		e.UntilServed(echo.Name, e.Both...)

		e.Must(e.Two.Call(http.MethodDelete, "/apis/kuadrant.io/v1alpha1/namespaces/bulk/dnsrecords/inside-0", nil, nil))
		e.Until(func() error { return hasText(e.Two.Server, "inside-4") })
	})

	e.Run("a huge object holds up no other host", testHugeObjects)
}

func createNamespace(e *env, c *lab.Cluster, name string) {
	_, err := c.Kubectl(e.T.Context(), "", "create", "namespace", name)
	e.Must(err)
}

func deleteRecordsIn(e *env, c *lab.Cluster, namespace string) {
	_, err := c.Kubectl(e.T.Context(), "", "delete", "dnsrecords", "--all", "--wait=false", "-n", namespace)
	e.Must(err)
}

// largeRecord returns a record of nearly 1 MB in the namespace bulk, with one short TXT at its root host.
func largeRecord(label, zone string) lab.Record {
	host := label + "." + zone
	record := lab.NewRecord(label, host, lab.Endpoint{Name: host, Type: "TXT", Targets: []string{"here"}})
	record.Metadata.Namespace = "bulk"
	for i := range 32 {
		text := fmt.Sprint(i, strings.Repeat("x", 30_000))
		endpoint := lab.Endpoint{Name: fmt.Sprintf("n%d.%s", i, host), Type: "TXT", Targets: []string{text}}
		record.Spec.Endpoints = append(record.Spec.Endpoints, endpoint)
	}
	return record
}

func hasText(s *lab.Server, label string) error {
	reply, err := s.Query(label+"."+lab.Zone, dns.TypeTXT)
	if err != nil {
		return err
	}
	_, err = lab.TextOf(reply)
	return err
}
