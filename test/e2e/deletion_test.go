package e2e

import (
	"slices"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
)

// testDeletedHosts deletes two hosts from the only cluster that is left, by renaming the example's listener.
//
// The operator drops a group's addresses and its ownership records in two writes. If the group's record is deleted
// between them, the ownership records stay, and keep whatever its successors publish. Edits cause that now and then,
// so the example's host gets such an orphan for certain, and the host that has to end by itself is a new one.
func testDeletedHosts(e *env, kubeconfig string) {
	const orphaned, clean = lab.ExampleHost, "shop." + lab.Zone
	e.Until(func() error { return e.One.Published(orphaned, e.One.Gateway) })
	e.Must(e.One.Patch(lab.RecordsPath+"/"+lab.ExampleRecord+"/status", `{"status":{"ownerID":"another1"}}`))
	renameListener(e, e.One, clean)
	renameListener(e, e.One, "cart."+lab.Zone)
	ns1 := e.One.Server

	e.Run("a host ends, and the denial is brief", func(e *env) {
		e.Until(func() error { return isNXDOMAIN(ns1, clean) })
		assert.EqualValues(e.T, 3, ask(e, ns1, clean, dns.TypeA).Ns[0].Header().Ttl)
	})

	e.Run("an orphan is answered until the command from `check` removes it", func(e *env) {
		e.Until(func() error { return isNXDOMAIN(ns1, lab.TXTName(orphaned)) })
		assertDenial(e.T, ask(e, ns1, lab.TXTName(orphaned), dns.TypeTXT), dns.RcodeNameError, lab.Zone)
		e.Must(ns1.HasAddresses(orphaned, e.One.Gateway))

		sh := shell{e, kubeconfig}
		orphans := orphansIn(sh, e.One)
		require.NotEmpty(e.T, orphans)
		// Each command is for the record as `check` saw it, so only one of a run can work.
		for len(orphans) > 0 {
			assert.Contains(e.T, orphans[0].Problem, orphaned)
			e.T.Log(orphans[0].Problem)
			sh.run(0, orphans[0].Command)
			left := orphansIn(sh, e.One)
			require.Len(e.T, left, len(orphans)-1)
			orphans = left
		}
		e.Until(func() error { return isNXDOMAIN(ns1, orphaned) })
	})
}

// renameListener gives the example's listener another host, and waits until that is served and published.
func renameListener(e *env, c *lab.Cluster, host string) {
	e.T.Helper()
	e.Must(c.Patch(lab.GatewayPath, `{"spec":{"listeners":[{"name":"http","hostname":%q,"port":80,"protocol":"HTTP"}]}}`, host))
	untilServes(e, c.Server, host, c)
	e.Until(func() error { return c.Published(host, c.Gateway) })
}

// orphansIn returns the orphans that `check` finds in a fleet of one cluster.
func orphansIn(sh shell, c *lab.Cluster) []finding {
	sh.T.Helper()
	var result struct{ Findings []finding }
	sh.agJSONIn(c.Name, anyExit, "check", &result)
	return slices.DeleteFunc(result.Findings, func(f finding) bool { return f.Check != "orphan" })
}
