package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

type finding struct{ Check, Problem, Fix, Command string }

// checkup runs `check` against a real parent zone.
type checkup struct {
	shell
	parent *lab.Server
}

// until waits until the findings are of just these kinds.
func (c checkup) until(want ...string) (findings []finding) {
	c.T.Helper()
	c.Must(c.Poll(c.T.Context(), 500*time.Millisecond, lab.Patience, func() error {
		var result struct{ Findings []finding }
		c.agJSON(anyExit, "check --parent "+c.parent.Address, &result)
		var kinds []string
		for _, f := range result.Findings {
			kinds = append(kinds, f.Check)
			assert.NotEmpty(c.T, f.Fix)
		}
		findings = result.Findings
		if !slices.Equal(slices.Compact(kinds), want) {
			return fmt.Errorf("the findings are %+v, not %v", findings, want)
		}
		return nil
	}))
	return findings
}

// mend runs the commands that come with the findings.
func (c checkup) mend(findings []finding) {
	for _, f := range findings {
		c.run(0, f.Command)
	}
}

func testCheck(e *env) {
	const peers = "peer_secrets kuadrant-coredns"
	good := lab.Corefile{Status: true, NoPeers: true, ActiveGroups: peers, Kuadrant: "nameserver ns1.k.example.com 192.0.2.1\nnameserver ns2.k.example.com 192.0.2.2"}
	zone, err := e.WriteFile("parent.zone", "$ORIGIN example.com.\n@ 60 SOA ns h 1 1 1 1 1\nk 60 NS ns1.k\nk 60 NS ns2.k\nns1.k 60 A 192.0.2.1\nns2.k 60 A 192.0.2.2\n")
	e.Must(err)
	parent := e.One.NewServer("parent", lab.Corefile{})
	parent.Corefile.Whole = fmt.Sprintf("example.com:%s {\n%sfile %s\n}\n", parent.Port(), parent.Preamble(), zone)
	e.Must(parent.Start(e.T.Context()))
	echo := labtest.Host("echo")
	provoke := func(name string, test func(e *env, c checkup)) {
		e.Run(name, func(e *env) {
			c := checkup{newShell(e), parent}
			test(e, c)
			c.until()
		})
	}
	// touch makes the operators reconcile a record.
	touch := func(e *env, c *lab.Cluster) { e.Must(c.Annotate(echo.RecordName(), "touched", time.Now().String())) }

	provoke("the delegation differs", func(e *env, c checkup) {
		assert.Contains(e.T, c.until("delegation")[0].Problem, "ns2.k.example.com.=192.0.2.2")
		e.T.Log("\n" + c.ag(4, "check --parent "+parent.Address))
		e.Reconfigure(good)
		c.until()
		stdout, _ := c.run(0, "kubectl activegroups --contexts demo-01,demo-02 check --parent "+parent.Address)
		assert.Equal(e.T, "No findings.\nObjective: 30 s, with a check every 3.85 s, a reply limit of 7.5 s, 3 failures and TTLs of at most 9 s.\n"+
			"Worst-case failover: 21.95 s, for echo.k.example.com: 19.95 s to the verdict, 0 s of fall, 2 s in caches.\n"+
			"Behind Kubernetes' own DNS, or another cache that keeps every answer for 5 s: 25.95 s.\n", stdout)
		assert.Len(e.T, ask(e, e.One.Server, lab.Zone, dns.TypeNS).Answer, 2)
	})

	provoke("the servers disagree", func(e *env, c checkup) {
		e.Two.Server.Corefile.ActiveGroups = peers + "\ndrain demo-01"
		e.Must(e.Two.Server.Reload(e.T.Context()))
		c.Until(func() error {
			if printed := c.ag(anyExit, "check --parent "+parent.Address); !strings.Contains(printed, "servers-disagree") {
				return errors.New(printed)
			}
			return nil
		})
		c.ag(4, "status")
		e.Reconfigure(good)
	})

	provoke("a group is unhealthy, and another drained", func(e *env, c checkup) {
		c.ag(0, "drain demo-01 shop."+lab.Zone)
		e.Two.App.Fail(echo.Name)
		assert.Equal(e.T, "Group demo-02 is unhealthy for echo.k.example.com", c.until("drained", "unhealthy")[1].Problem)
		e.Two.App.Recover(echo.Name)
		c.ag(0, "undrain demo-01 --all")
	})

	provoke("a Corefile was copied with its cluster's name", func(e *env, _ checkup) {
		ns2 := e.Two.Server
		ns2.Corefile.Whole = strings.Replace(ns2.Text(), "cluster demo-02", "cluster demo-01", 1)
		assert.Contains(e.T, checkup{newShell(e), parent}.until("missing-peer")[0].Problem, "watches 0 of the 1 other")
		ns2.Corefile.Whole = ""
		newShell(e)
	})

	provoke("the peer's tokens are revoked", func(e *env, c checkup) {
		c.run(0, "kubectl --context demo-02 -n kuadrant-coredns delete serviceaccount activegroups-peer")
		c.run(0, "kubectl --context demo-02 -n kuadrant-coredns create serviceaccount activegroups-peer")
		assert.Contains(e.T, c.until("bad-peer")[0].Problem, "Peer Secret demo-02 does not work")
		c.ag(0, "peer add")
	})

	provoke("RBAC is missing", func(e *env, c checkup) {
		e.Must(e.Two.Call(http.MethodDelete, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/activegroups-peer", nil, nil))
		c.run(0, c.until("missing-rbac")[0].Command+" --server-side --force-conflicts")
	})

	provoke("TLS is not verified, and a token is near its end", func(e *env, c checkup) {
		kubeconfig, err := e.One.Credentials(e.Two, lab.PeerAccount, time.Hour)
		e.Must(err)
		e.Must(e.One.PutSecret(lab.Secret{
			Metadata:   lab.Metadata{Namespace: lab.ServerNamespace, Name: e.Two.Name},
			StringData: map[string]string{"kubeconfig": strings.Replace(kubeconfig, "certificate-authority-data:", "insecure-skip-tls-verify: true #", 1)},
		}))
		c.until("token-expiry", "unverified-tls")
		c.ag(0, "peer add")
	})

	provoke("a probe is stale", func(e *env, c checkup) {
		moved := echo
		moved.Address = e.Two.SpareGateway
		e.Must(e.Two.Put(e.Two.Source(moved)))
		c.mend(c.until("stale-probe"))
	})

	provoke("an operator cannot resolve the TXT", func(e *env, c checkup) {
		e.Must(e.Two.SetOperatorResolver(e.Address()))
		e.Until(func() error {
			touch(e, e.Two)
			if record, err := e.Two.Record(echo.RecordName()); err != nil || record.Status.ActiveGroups != "" {
				return errors.New("the operator still has its answer")
			}
			return nil
		})
		c.until("txt-unresolved")
		e.Must(e.Two.SetOperatorResolver(e.Two.Server.Address))
	})

	provoke("an operator has no group", func(e *env, c checkup) {
		restart := func(from, to string) {
			e.Two.Operator.Kill()
			e.Two.Operator.Command[slices.Index(e.Two.Operator.Command, from)] = to
			e.Must(e.Two.StartOperator(e.T.Context()))
		}
		restart("--group=demo-02", "--group=")
		// A new record shows it at once; the operator would leave the others for its requeue.
		e.Must(e.Publish(labtest.Host("ungrouped")))
		c.until("no-group")
		assert.Contains(e.T, c.ag(1, "drain demo-02 --all"), "the operator in demo-02 has no GROUP")
		restart("--group=", "--group=demo-02")
	})

	// The second cluster's records and its identity vanish without a goodbye.
	provoke("a primary has departed, and left orphans", func(e *env, c checkup) {
		e.UntilAll(func(s *lab.Server) error { return s.Cluster.Published("shop."+lab.Zone, lab.Gateways(e.Both...)...) })
		e.One.Operator.Kill()
		e.Two.Operator.Kill()
		e.Must(e.One.Patch(lab.RecordsPath+"/echo/status", `{"status":{"remoteRecordStatuses":{"departed'; echo":{"activeGroups":"demo-01"}}}}`))
		c.run(0, `kubectl --context demo-02 -n api-gateway patch dnsrecord/shop dnshealthcheckprobe/shop-127.0.2.80 --type=merge -p '{"metadata":{"finalizers":null}}'`)
		c.run(0, "kubectl --context demo-02 -n api-gateway delete dnsrecord/shop dnshealthcheckprobe/shop-127.0.2.80")

		c.mend(slices.DeleteFunc(c.until("departed-primary", "one-cluster", "orphan"), func(f finding) bool { return f.Command == "" }))
		for _, cluster := range e.Both {
			e.Must(cluster.Published("shop."+lab.Zone, e.One.Gateway))
			e.Must(cluster.StartOperator(e.T.Context()))
		}
		c.until("one-cluster")
		e.Must(e.Two.Put(e.Two.Source(labtest.Host("shop"))))
	})
}

func testSlip(e *env) {
	ns1, ns2 := e.One.Server, e.Two.Server
	const conflicts = `coredns_activegroups_problems{kind="priority-conflict"}`
	ns2.Corefile.ActiveGroups = "priority demo-01,demo-02,demo-3"
	e.Must(ns2.Reload(e.T.Context()))
	e.UntilLogged(ns1, `is "demo-01,demo-02,demo-3", but that of demo-01 is not set`)
	e.UntilMetric(ns1, conflicts, 1)
	assert.Contains(e.T, newShell(e).ag(4, "check --parent "+ns1.Address), "unknown-group in demo-02: in the Corefile's `priority`")

	e.Reconfigure(lab.Corefile{Status: true})
	e.UntilMetric(ns1, conflicts, 0)
}
