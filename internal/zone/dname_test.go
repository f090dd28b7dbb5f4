package zone

import (
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
)

func TestADNAMERedirectsTheNamesBelowIt(t *testing.T) {
	z := zoneWith(ep("old", "DNAME", full("new")), ep("www.new", "A", "192.0.2.1"))
	assert.Equal(t, []string{"old 60 DNAME new", "www.old 60 CNAME www.new", "www.new 60 A 192.0.2.1"}, short(z.ask("www.old", dns.TypeA).Answer))
	assert.Empty(t, z.ask("old", dns.TypeA).Answer)
	assert.Equal(t, []string{"old 60 DNAME new"}, z.transferredAt("old"))
	assert.True(t, z.Snapshot().Redirects(full("www.old")))
	assert.False(t, z.Snapshot().Redirects(full("old")))

	label := strings.Repeat("x", 60) + "."
	z.put("long", "long", ep("long", "DNAME", label+label+label+"example.net"), ep("loop", "DNAME", full("loop")))
	assert.Equal(t, dns.RcodeYXDomain, z.ask(label+label+"long", dns.TypeA).Rcode)
	assert.Equal(t, dns.RcodeServerFailure, z.ask("www.loop", dns.TypeA).Rcode)
}

func TestADNAMETakesNoHostAway(t *testing.T) {
	z := zoneWith(ep("apps", "DNAME", "example.net"), ep("apps", "DNAME", "example.org"), ep("@", "DNAME", "example.net"))
	assert.Len(t, z.problems, 2)

	z.put("shop", "shop.apps", ep("shop.apps", "A", "192.0.2.1"))
	assert.Equal(t, []string{"192.0.2.1"}, ends(z.ask("shop.apps", dns.TypeA)))
	assert.Equal(t, dns.RcodeNameError, z.ask("other.apps", dns.TypeA).Rcode)
	assert.Empty(t, z.ask("apps", dns.TypeDNAME).Answer)
	assert.Empty(t, z.transferredAt("apps"))
	assert.Equal(t, []string{`the DNAME at "apps.k.example.com" is skipped: there are names below it`}, z.problems[2:])

	z.put("shop", "shop.apps")
	assert.Equal(t, []string{"shop.example.net."}, ends(z.ask("shop.apps", dns.TypeA)))
}
