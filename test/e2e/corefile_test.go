package e2e

import (
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func testCorefiles(e *env) {
	ns, echo := e.One.Server, labtest.Host("echo")
	e.Must(e.One.PutAccepted(echo))
	ns.Corefile = lab.Corefile{}
	clean := ns.Text()

	for name, text := range map[string]string{
		"CRLF":     strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":      "\ufeff" + clean,
		"tabs":     strings.ReplaceAll(clean, " ", "\t"),
		"capitals": strings.NewReplacer(lab.Zone, "K.Example.COM.", "kuadrant {", "kuadrant K.EXAMPLE.COM {").Replace(clean),
	} {
		e.Run(name+" changes nothing", func(e *env) {
			ns.Corefile.Whole = text
			e.Must(ns.Restart(e.T.Context()))
			e.Must(ns.Serves(echo.Name, e.One))
		})
	}

	e.Run("the TXT name can have a server block of its own", func(e *env) {
		name := lab.TXTName(echo.Name)
		ns.Corefile.Whole = name + ":" + ns.Port() + " {\n" + ns.Preamble() + ns.ActiveGroups() + "}\n" +
			lab.Zone + ":" + ns.Port() + " {\n" + ns.Preamble() + ns.Kuadrant() + "}\n"
		e.Must(ns.Restart(e.T.Context()))
		e.Must(ns.HasGroups(echo.Name, e.One))
		e.Must(ns.HasAddresses("plain."+lab.Zone, "192.0.2.10"))
		for _, qtype := range []uint16{dns.TypeSOA, dns.TypeNS} {
			reply := ask(e, ns, name, qtype)
			require.Len(e.T, reply.Answer, 1)
			assert.Equal(e.T, qtype, reply.Answer[0].Header().Rrtype)
		}
		assertDenial(e.T, ask(e, ns, name, dns.TypeA), dns.RcodeSuccess, name)
	})

	e.Run("other names and types", func(e *env) {
		ns.Corefile = lab.Corefile{Kuadrant: "rname ops@example.com"}
		e.Must(ns.Restart(e.T.Context()))
		text, err := lab.TextOf(ask(e, ns, strings.ToUpper(lab.TXTName(echo.Name)), dns.TypeTXT))
		e.Must(err)
		assert.Equal(e.T, lab.GroupsText(e.One), text)

		noData := ask(e, ns, lab.TXTName(echo.Name), dns.TypeA)
		assertDenial(e.T, noData, dns.RcodeSuccess, lab.Zone)
		assert.Equal(e.T, "ops.example.com.", noData.Ns[0].(*dns.SOA).Mbox)
		assertDenial(e.T, ask(e, ns, lab.TXTName("nobody."+lab.Zone), dns.TypeTXT), dns.RcodeNameError, lab.Zone)
	})
}

func assertDenial(t *testing.T, reply *dns.Msg, rcode int, zone string) {
	t.Helper()
	assert.Equal(t, dns.RcodeToString[rcode], dns.RcodeToString[reply.Rcode])
	assert.True(t, reply.Authoritative)
	assert.Empty(t, reply.Answer)
	require.Len(t, reply.Ns, 1)
	require.IsType(t, &dns.SOA{}, reply.Ns[0])
	assert.Equal(t, zone+".", reply.Ns[0].Header().Name)
}
