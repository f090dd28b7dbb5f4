package e2e

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// oldCorefile serves a host's TXT from a zone file that names both clusters, as
// before a migration: ns1 with a server block, and ns2 with a rewrite.
func oldCorefile(e *env, s *lab.Server, host, stanza string) string {
	zoneFile := func(origin string) string {
		path, err := e.WriteFile(s.Name+".db", fmt.Sprintf("@ 5 SOA ns1.%s. admin.example.com. 1 60 60 60 5\n@ 5 TXT %q\n", lab.Zone, lab.GroupsText(e.Both...)))
		e.Must(err)
		return "file " + path + " " + origin
	}
	zone := fmt.Sprintf("%s:%s {\n%s%s%s", lab.Zone, s.Port(), s.Preamble(), stanza, s.Kuadrant())
	name := lab.TXTName(host)
	if s == e.One.Server {
		ip, _, _ := net.SplitHostPort(s.Address)
		return fmt.Sprintf("%s}\n%s:%s {\nbind %s\n%s\n}\n", zone, name, s.Port(), ip, zoneFile(name))
	}
	return fmt.Sprintf("%srewrite name exact %s groups.example.com\n%s\n}\n", zone, name, zoneFile("groups.example.com"))
}

// TestMigration follows docs/migration.md. Our own binary with the old Corefile
// stands in for Kuadrant's image.
func TestMigration(t *testing.T) {
	t.Parallel()
	e, echo := labtest.Start(t, lab.Options{}), labtest.Host("echo")
	const peers = "peer_secrets kuadrant-coredns\n"
	each := func(e *env, corefile func(*lab.Server) string) {
		for _, s := range e.Servers() {
			s.Corefile.Whole = corefile(s)
			e.Must(s.Reload(e.T.Context()))
		}
	}
	old := func(s *lab.Server) string { return oldCorefile(e, s, echo.Name, "") }
	each(e, old)
	e.Healthy(echo)

	e.Run("watch first", func(e *env) {
		traffic := e.Traffic(e.Servers(), echo.Name)
		each(e, func(s *lab.Server) string {
			s.Corefile = lab.Corefile{NoPeers: true, Status: true, ActiveGroups: peers + "steer off\nnudge off"}
			return oldCorefile(e, s, echo.Name, s.ActiveGroups())
		})
		traffic.Flow()
		newShell(e).ag(0, "peer add")
		for _, c := range e.Both {
			e.UntilSight(c.Server, c.Others()[0], true)
		}
		traffic.StopUnmoved(e.Both...)
	})

	e.Run("the old block and the rewrite shadow the plugin", func(e *env) {
		const active = "coredns_activegroups_group_active"
		traffic := e.Traffic(e.Servers(), echo.Name)
		e.Two.App.Fail(echo.Name)
		for _, s := range e.Servers() {
			e.UntilMetric(s, active+`{group="demo-02",scope="`+echo.Name, 0)
		}
		traffic.StopUnmoved(e.Both...)
		assert.Contains(e.T, newShell(e).ag(4, "check --parent "+e.Address()), "wrong-txt")
		e.Two.App.Recover(echo.Name)
		for _, s := range e.Servers() {
			e.UntilMetric(s, active+`{group="demo-02",scope="`+echo.Name, 1)
		}
	})

	e.Run("take over", func(e *env) {
		traffic := e.Traffic(e.Servers(), echo.Name)
		e.Reconfigure(lab.Corefile{NoPeers: true, Status: true, ActiveGroups: peers})
		traffic.StopUnmoved(e.Both...)
		e.Two.App.Fail(echo.Name)
		e.UntilSettled(echo.Name, e.One)
		e.Two.App.Recover(echo.Name)
		e.UntilSettled(echo.Name, e.Both...)
	})

	e.Run("roll back", func(e *env) {
		traffic := e.Traffic(e.Servers(), echo.Name)
		each(e, old)
		traffic.StopUnmoved(e.Both...)
	})

	e.Run("decommission", func(e *env) {
		e.Reconfigure(lab.Corefile{NoPeers: true, Status: true, ActiveGroups: peers})
		sh := newShell(e)
		traffic := e.Traffic(only(e.One.Server), echo.Name)
		sh.ag(0, "drain demo-02 --all --wait")
		sh.run(0, "kubectl --context demo-02 delete dnsrecords --all-namespaces --timeout 2m --field-selector metadata.name="+echo.RecordName())
		sh.run(0, "kubectl --context demo-01 -n kuadrant-coredns delete secret demo-02")
		e.Two.Server.Kill()
		sh.run(0, "kubectl activegroups --contexts demo-01 undrain demo-02 --all")
		untilServes(e, e.One.Server, echo.Name, e.One)
		traffic.Stop()
		assert.NotContains(e.T, drainAnnotation(e, e.One, echo), "demo-02")
		findings, _ := sh.run(4, "kubectl activegroups --contexts demo-01 check --parent "+e.Address())
		assert.Contains(e.T, findings, "departed-primary")
	})
}
