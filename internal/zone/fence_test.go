package zone

import (
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/zone/steering"
)

func TestAFenceStopsEveryWayToAHostsAddresses(t *testing.T) {
	z := newZone(Config{})
	z.put("db", "db", ep("db", "CNAME", "klb.db"), ep("klb.db", "A", "192.0.2.1"), ep("note.db", "TXT", "text"))
	z.put("apps", "*.apps", ep("*.apps", "A", "192.0.2.1"))
	z.put("alias", "alias", ep("alias", "CNAME", "db"))
	z.put("mail", "mail", ep("mail", "MX", "10 klb.db."+apex))
	z.put("web", "web", ep("web", "A", "192.0.2.1"))
	for _, host := range []string{"db", "*.apps"} {
		z.Steer(&steering.Host{Name: full(host), FencedScope: "scope", Sources: []steering.Source{{Active: true, Healthy: true}}})
	}
	z.Commit()

	for _, isStopped := range []bool{true, false} {
		z.SetFence(func(string) bool { return isStopped })
		for _, name := range []string{"db", "klb.db", "any.apps", "alias"} {
			for _, qtype := range []uint16{dns.TypeA, dns.TypeAAAA} {
				assert.Equal(t, isStopped, z.ask(name, qtype).Rcode == dns.RcodeServerFailure, "%s %s", name, dns.Type(qtype))
			}
		}
		assert.Equal(t, isStopped, z.ask("db", dns.TypeCNAME).IsFenced)
		assert.Equal(t, isStopped, z.ask("klb.db", dns.TypeANY).IsFenced)
		assert.Equal(t, isStopped, len(z.ask("mail", dns.TypeMX).Extra) == 0)
		assert.Equal(t, isStopped, z.IsStopped())

		assert.Equal(t, []string{"192.0.2.1"}, ends(z.ask("web", dns.TypeA)))
		assert.Len(t, z.ask("note.db", dns.TypeTXT).Answer, 1)
	}
}
