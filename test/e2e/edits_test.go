package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// These tests edit the shipped example's Gateway and DNSPolicy under Kuadrant's real controllers.

// edit is a change to one cluster.
type edit struct {
	name  string
	apply func(c *lab.Cluster) error
	// remakes is set if the policy controller deletes the source record for it, and makes another.
	remakes bool
}

func patchOf(path, spec string) func(*lab.Cluster) error {
	return func(c *lab.Cluster) error { return c.Patch(path, `{"spec":%s}`, spec) }
}

// blipOf takes something away until the policy controller has deleted the record.
func blipOf(e *env, take, giveBack func(*lab.Cluster) error) func(*lab.Cluster) error {
	return func(c *lab.Cluster) error {
		before := sourceIn(e, c)
		e.Must(take(c))
		e.Until(func() error {
			if now := sourceIn(e, c); now.UID == before.UID && now.DeletedAt == "" {
				return errors.New("the record is not deleted")
			}
			return nil
		})
		return giveBack(c)
	}
}

func routeBlip(e *env) func(*lab.Cluster) error {
	return blipOf(e, func(c *lab.Cluster) error { return c.SetRoutes(0) }, func(c *lab.Cluster) error { return c.SetRoutes(1) })
}

// everydayEdits leave the host at the same addresses. Each starts from where the one before has left off.
func everydayEdits(e *env) []edit {
	const listeners = `{"listeners":[{"name":"http","hostname":"echo.k.example.com","port":%d,"protocol":"HTTP"}]}`
	return []edit{
		{"the route is made again", routeBlip(e), true},
		{"the gateway loses its address", blipOf(e,
			func(c *lab.Cluster) error { return c.SetGatewayAddresses() },
			func(c *lab.Cluster) error { return c.SetGatewayAddresses(c.Gateway) }), true},
		{"loadBalancing is removed", patchOf(lab.DNSPolicyPath, `{"loadBalancing":null}`), true},
		{"loadBalancing is added", patchOf(lab.DNSPolicyPath, `{"loadBalancing":{"defaultGeo":true,"geo":"GEO-NA","weight":100}}`), true},
		{"the weight and the region change", patchOf(lab.DNSPolicyPath, `{"loadBalancing":{"geo":"GEO-EU","weight":50}}`), false},
		{"the health check changes", patchOf(lab.DNSPolicyPath, `{"healthCheck":{"path":"/health?edited","interval":"1s"}}`), false},
		{"the health check is removed", patchOf(lab.DNSPolicyPath, `{"healthCheck":null}`), false},
		{"the listener's port changes", patchOf(lab.GatewayPath, fmt.Sprintf(listeners, 8080)), false},
		{"the policy names a listener, and excludes an address",
			patchOf(lab.DNSPolicyPath, `{"targetRef":{"sectionName":"http"},"excludeAddresses":["192.0.2.0/24"]}`), false},
		{"the DNSPolicy is made again", blipOf(e,
			func(c *lab.Cluster) error { return c.Call(http.MethodDelete, lab.DNSPolicyPath, nil, nil) },
			func(c *lab.Cluster) error { return c.ApplyExample(e.T.Context()) }), true},
	}
}

// sourceIn returns the metadata of the example's source record, which is zero if there is none.
func sourceIn(e *env, c *lab.Cluster) lab.Metadata {
	e.T.Helper()
	record, err := c.Record(lab.ExampleRecord)
	if err != nil && !strings.Contains(err.Error(), "NotFound") {
		e.Must(err)
	}
	return record.Metadata
}

// makeIn applies an edit to some clusters at once, and waits until Kuadrant has followed it.
func (ed edit) makeIn(e *env, clusters ...*lab.Cluster) {
	e.T.Helper()
	var old []string
	for _, c := range clusters {
		old = append(old, sourceIn(e, c).UID)
		e.Must(ed.apply(c))
	}
	for _, c := range clusters {
		e.Until(func() error {
			var policy struct {
				Metadata struct{ Generation int }
				Status   struct{ ObservedGeneration int }
			}
			record, err := c.Record(lab.ExampleRecord)
			if err = errors.Join(err, c.Call(http.MethodGet, lab.DNSPolicyPath, nil, &policy)); err != nil {
				return err
			}
			isOld := ed.remakes && slices.Contains(old, record.Metadata.UID)
			if isOld || record.Status.ActiveGroups == "" || policy.Status.ObservedGeneration != policy.Metadata.Generation {
				return fmt.Errorf("%s has not followed: %s", c.Name, ed.name)
			}
			return nil
		})
	}
}

const databasePolicy = `{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy, metadata: {name: db, namespace: api-gateway},
  spec: {hosts: [echo.k.example.com], failback: Manual, priority: [[Demo-01], [“demo-02”]]}}`

func TestEverydayEdits(t *testing.T) {
	t.Parallel()
	const host = lab.ExampleHost
	corefile := lab.Corefile{ActiveGroups: "within 10s\npeer_secrets " + lab.ServerNamespace, NoPeers: true, Status: true}
	e := labtest.Start(t, lab.Options{Policies: true, Corefile: corefile})
	sh := newShell(e)
	sh.ag(0, "peer add")
	e.HealthyExample()

	e.Run("with both clusters serving, every reply has an address", func(e *env) {
		traffic := e.Traffic(e.Servers(), host)
		for _, ed := range everydayEdits(e)[2:4] {
			ed.makeIn(e, e.Both...)
		}
		e.UntilServed(host, e.Both...)
		traffic.Stop()
	})

	applyInBoth(e, databasePolicy)
	e.UntilSettled(host, e.One)

	e.Run("no edit moves a database", func(e *env) {
		traffic := e.Traffic(e.Servers(), host)
		for _, clusters := range [][]*lab.Cluster{{e.One}, e.Both} {
			for _, ed := range everydayEdits(e) {
				timed(e, fmt.Sprint(ed.name, " in ", len(clusters)), func() { ed.makeIn(e, clusters...) })
				traffic.Flow()
			}
		}
		traffic.StopUnmoved(e.One)
	})

	e.Run("nor does a FailoverPolicy or a Secret that is made again", func(e *env) {
		traffic := e.Traffic(e.Servers(), host)
		for _, c := range e.Both {
			_, err := c.Kubectl(e.T.Context(), databasePolicy, "delete", "-f", "-")
			e.Must(errors.Join(err, c.Call(http.MethodDelete, "/api/v1/namespaces/"+lab.ServerNamespace+"/secrets/"+c.Others()[0].Name, nil, nil)))
			e.UntilLogged(c.Server, "has gone; for 30s")
		}
		traffic.Flow()
		applyInBoth(e, databasePolicy)
		sh.ag(0, "peer add")
		e.UntilLogged(e.Two.Server, "The Secret of peer demo-01 is back")
		traffic.StopUnmoved(e.One)
	})

	e.Run("with the peer dead, a stuck record serves until `peer remove` frees it", testStuckRecord)

	e.Run("hosts that are really deleted", func(e *env) { testDeletedHosts(e, sh.kubeconfig) })
}

func testStuckRecord(e *env) {
	sh, ns1 := newShell(e), e.One.Server
	e.UntilSettled(lab.ExampleHost, e.One)
	e.Two.Operator.Kill()
	e.Two.Server.Kill()
	e.Two.API.Kill()
	e.Two.App.Stop()
	e.UntilSight(ns1, e.Two, false)

	traffic := e.Traffic(only(ns1), lab.ExampleHost)
	stuck := sourceIn(e, e.One).UID
	for _, ed := range everydayEdits(e) {
		if !ed.remakes {
			ed.makeIn(e, e.One)
			traffic.Flow()
		}
	}
	edit{name: "the example is applied again", apply: func(c *lab.Cluster) error { return c.ApplyExample(e.T.Context()) }}.makeIn(e, e.One)
	e.UntilVerdict(e.One, lab.Example, true)
	// The first of these leaves the record Terminating, so there is no successor to wait for.
	for _, ed := range everydayEdits(e) {
		if ed.remakes {
			e.Must(ed.apply(e.One))
			traffic.Flow()
		}
	}
	e.Until(func() error {
		if found := sh.ag(anyExit, "check"); !strings.Contains(found, "waits for the operator in a cluster that was not read") {
			return errors.New(found)
		}
		return nil
	})
	traffic.Restart(ns1)
	traffic.Flow()

	assert.Contains(e.T, sh.ag(0, "peer remove demo-02"), "DNSRecords whose status entry was cleared: 1.")
	e.Until(func() error {
		if now := sourceIn(e, e.One).UID; now == stuck || now == "" {
			return errors.New("the record has no successor")
		}
		return nil
	})
	e.UntilVerdict(e.One, lab.Example, true)
	traffic.StopUnmoved(e.One)
}
