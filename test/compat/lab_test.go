package compat

import (
	"fmt"
	"testing"

	"example.com/coredns-activegroups/test/grid"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// The hosts, which both clusters have. Between them they show each state of a group.
var (
	echo       = labtest.Host("echo")
	halfFailed = labtest.Host("half-failed")
	allFailed  = labtest.Host("all-failed")
	drained    = labtest.Host("drained")
	allDrained = labtest.Host("all-drained")
	standby    = labtest.Host("standby")
	lagging    = labtest.Host("lagging")
)

// staticName is served from a record that no group owns.
const staticName = "static." + lab.Zone

// TestWithClusters has all that needs an API server. No operator runs: the tests
// write what one would, so nothing changes unless they change it.
func TestWithClusters(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{NoOperators: true, NoServers: true})
	g := grid.Start(t,
		grid.Owned("lab", echo.Name, e.One.Name), grid.Owned("lab", echo.Name, e.Two.Name),
		grid.Owned("lab", halfFailed.Name, e.One.Name), grid.Owned("lab", halfFailed.Name, e.Two.Name).Off())
	for _, c := range e.Both {
		_, err := c.Kubectl(t.Context(), "", "apply", "-f", inRepo("deploy/components/infoblox/rbac.yaml"))
		e.Must(err)
	}
	putRecords(e)
	putObjectsOf346e656(e)
	putObjectsOf682e2bb(e)
	e.Run("a stored plan", testStoredPlan)

	const quickly = "debounce 100ms\nresync 1s\nrate 100\n"
	infoblox := fmt.Sprintf("infobloxdtc {\ngrid %s\ninstallation lab\ncredentials %s\n", g.URL, g.Credentials) + quickly
	e.One.Server.Corefile = lab.Corefile{
		Status: true, NoPeers: true, ActiveGroups: "peer_secrets kuadrant-coredns", Plugins: infoblox + "mode approve\n}",
	}
	e.Two.Server.Corefile = lab.Corefile{Status: true, Plugins: infoblox + "}"}
	for _, s := range e.Servers() {
		e.Must(s.Start(t.Context()))
	}

	e.Run("a stored peer Secret", testStoredSecret)
	e.Run("stored Leases", func(e *env) { testStoredLeases(e, g) })
	e.Run("a stored policy, latch and Drain", testStoredRules)
	e.Run("a stored history and configuration", testStoredHistory)
	e.Run("annotations", testAnnotations)
	e.Run("metrics", testMetrics)
}

func putRecords(e *env) {
	for _, c := range e.Both {
		for _, h := range []lab.Host{echo, halfFailed, allFailed, drained, allDrained, standby, lagging, db, shop} {
			e.Must(c.PutAccepted(h))
		}
		e.Must(c.SetVerdict(c.ProbeName(allFailed), false))
	}
	spare := lab.Host{Name: halfFailed.Name, Record: "spare", Address: e.One.SpareGateway}
	e.Must(e.One.PutAccepted(spare))
	e.Must(e.One.SetVerdict(e.One.ProbeName(spare), false))

	e.Must(e.One.Put(lab.ZoneRecord("static", staticName,
		lab.Endpoint{Name: staticName, Type: "A", Targets: []string{"192.0.2.1"}},
		lab.Endpoint{Name: "rejected." + staticName, Type: "A", Targets: []string{"not an address"}})))
}

// setStatus writes fields of a source record's status, as an operator would.
func setStatus(e *env, c *lab.Cluster, h lab.Host, fields string) {
	e.T.Helper()
	e.Must(c.Patch(lab.RecordsPath+"/"+h.RecordName()+"/status", `{"status":{%s}}`, fields))
}

// cliEnvironment lets the command line find the lab's clusters and name servers.
func cliEnvironment(e *env) []string {
	e.T.Helper()
	kubeconfig, err := e.Advertise(e.T.Context())
	e.Must(err)
	return []string{"HOME=" + e.Dir, "KUBECONFIG=" + kubeconfig}
}
