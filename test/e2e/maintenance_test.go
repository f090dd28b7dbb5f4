package e2e

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// maintainer runs the command line in a lab with two hosts that go together, and one that is stateless.
type maintainer struct {
	shell
	db, queue, shop lab.Host
}

func TestMaintenance(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Corefile: lab.Corefile{Status: true}})
	m := maintainer{newShell(e), labtest.Host("db"), labtest.Host("queue"), labtest.Host("shop")}
	hosts := []lab.Host{m.db, m.queue, m.shop}
	for _, host := range hosts {
		e.Must(e.Publish(host))
	}
	for _, host := range hosts {
		e.Healthy(host)
	}
	m.applyEverywhere(fmt.Sprintf(`{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy,
metadata: {name: db, namespace: %s},
spec: {hosts: [%s, %s], together: true, failback: Manual, priority: [[demo-01], [demo-02]]}}`,
		lab.Namespace, m.db.Name, m.queue.Name))
	e.UntilServed(m.db.Name, e.One)
	m.untilLatchServes(e.One)

	run := func(name string, test func(maintainer)) {
		e.Run(name, func(e *env) {
			m.env = e
			test(m)
		})
	}
	run("promote both ways", maintainer.promoteBothWays)
	run("the on-call roles", maintainer.onCallRoles)
	run("a drain latches", maintainer.drainThePrimary)
	run("a drain of all hosts", maintainer.drainAll)
	run("a drain that ends by itself", maintainer.drainForATime)
	run("servers that cannot read Drains", maintainer.drainWithoutPermission)
}

func (m maintainer) applyEverywhere(manifest string) {
	for _, c := range m.Both {
		_, err := c.Kubectl(m.T.Context(), manifest, "apply", "-f", "-")
		m.Must(err)
	}
}

func (m maintainer) kubectl(c *lab.Cluster, args ...string) string {
	stdout, _ := m.run(0, "kubectl --context "+c.Name+" "+strings.Join(args, " "))
	return stdout
}

func (m maintainer) untilLatchServes(serving *lab.Cluster) {
	m.Until(func() error {
		for _, c := range m.Both {
			got := m.kubectl(c, "get failoverlatches -A -o 'jsonpath={.items[*].spec.serving[*]}'")
			if got != serving.Name+" "+serving.Name {
				return fmt.Errorf("the latches in %s have %q", c.Name, got)
			}
		}
		return nil
	})
}

// servedAtOnce does not wait, because the command has.
func (m maintainer) servedAtOnce(host lab.Host, clusters ...*lab.Cluster) {
	m.T.Helper()
	for _, s := range m.Servers() {
		m.Must(s.Serves(host.Name, clusters...))
	}
}

func (m maintainer) promoteBothWays() {
	assert.Contains(m.T, m.ag(1, "promote demo-02 "+m.shop.Name), "kubectl activegroups drain")
	assert.Regexp(m.T, `queue.k.example.com +demo-01 +demo-02`, m.ag(0, "promote demo-02 --dry-run "+m.db.Name))
	m.servedAtOnce(m.db, m.One)

	printed := m.ag(0, "promote demo-02 "+m.db.Name)
	m.T.Log("\n" + printed)
	assert.Contains(m.T, printed, "Cached answers will have expired in 9 s")
	m.servedAtOnce(m.db, m.Two)
	m.servedAtOnce(m.queue, m.Two)
	me := m.kubectl(m.One, "auth whoami -o jsonpath={.status.userInfo.username}")
	for _, c := range m.Both {
		latch := m.kubectl(c, "-n", lab.ServerNamespace, "get failoverlatch", m.db.Name,
			"-o 'jsonpath={.spec.by} {.spec.policy} {.spec.addresses[*]} {.spec.out[*]}'")
		assert.Equal(m.T, me+" api-gateway/db 127.0.2.80 demo-01", latch)
	}
	assert.Regexp(m.T, `demo-01 +latched`, m.ag(0, "status "+m.db.Name))

	m.One.App.Fail(m.queue.Name)
	m.UntilVerdict(m.One, m.queue, false)
	assert.Contains(m.T, m.ag(1, "promote demo-01 "+m.db.Name), "--force")
	m.ag(0, "promote demo-01 --force "+m.db.Name)
	m.servedAtOnce(m.db, m.One)

	m.One.App.Recover(m.queue.Name)
	m.Until(func() error {
		if status := m.ag(anyExit, "status "+m.db.Name); !strings.Contains(status, "standby") {
			return errors.New(status)
		}
		return nil
	})
	m.servedAtOnce(m.queue, m.One)
}

func (m maintainer) drainThePrimary() {
	assert.Regexp(m.T, `The drain latches .*: db.k.example.com, queue.k.example.com`, m.ag(0, "drain demo-01 --wait "+m.db.Name))
	assert.Equal(m.T, "demo-01", drainAnnotation(m.env, m.Two, m.db))
	m.untilLatchServes(m.Two)
	assert.Contains(m.T, m.ag(1, "promote demo-01 "+m.db.Name), "is drained")

	assert.Contains(m.T, m.ag(0, "undrain demo-01 --wait "+m.db.Name), "a latch keeps demo-01 out")
	m.servedAtOnce(m.db, m.Two)
	m.ag(0, "promote demo-01 "+m.queue.Name)
	m.servedAtOnce(m.db, m.One)
}

func (m maintainer) drainAll() {
	printed := m.ag(0, "drain demo-02 --all --wait --reason 'kernel upgrade'")
	m.T.Log("\n" + printed)
	assert.Contains(m.T, printed, "it is safe to stop demo-02. The name server in demo-02")
	m.servedAtOnce(m.shop, m.One)
	assert.Regexp(m.T, `demo-02 +drained .*drained by \S+: kernel upgrade`, m.ag(0, "status "+m.shop.Name))

	later, alone := labtest.Host("later"), labtest.Host("alone")
	m.Must(m.Publish(later))
	m.Must(m.Two.Put(m.Two.Source(alone)))
	for _, c := range m.Both {
		m.UntilVerdict(c, later, true)
	}
	m.UntilServed(later.Name, m.One)
	m.UntilServed(alone.Name, m.Two)
	assert.Contains(m.T, m.ag(0, "drain demo-02 --all --dry-run"), "stay in demo-02: "+alone.Name)
	printed = m.ag(0, "drain demo-02 --all --wait --except "+later.Name)
	assert.Contains(m.T, printed, "NOT safe to stop demo-02: no other group has "+alone.Name+"; it still serves the excepted "+later.Name)
	m.UntilServed(later.Name, m.Both...)

	m.ag(0, "undrain demo-02 --wait "+m.shop.Name)
	m.servedAtOnce(m.shop, m.Both...)
	for _, c := range m.Both {
		assert.Equal(m.T, later.Name+" "+m.shop.Name, m.kubectl(c, "get drains -o 'jsonpath={.items[*].spec.except[*]}'"))
	}

	m.applyEverywhere(`{apiVersion: activegroups.internal/v1alpha1, kind: Drain, metadata: {name: from-git},
spec: {group: demo-02, hosts: [` + later.Name + `]}}`)
	assert.Contains(m.T, m.ag(0, "undrain demo-02 --all --wait"), "Drain from-git in demo-01 still drains demo-02")
	for _, c := range m.Both {
		assert.Equal(m.T, "from-git", m.kubectl(c, "get drains -o 'jsonpath={.items[*].metadata.name}'"))
		m.kubectl(c, "delete drain from-git")
	}
}

func (m maintainer) drainForATime() {
	var long, short struct {
		Object string
		Until  time.Time
	}
	m.agJSON(0, "drain demo-02 --for 1h --wait "+m.shop.Name, &long)
	m.servedAtOnce(m.shop, m.One)
	m.agJSON(0, "drain demo-02 --for 1s "+m.shop.Name, &short)
	require.Equal(m.T, long.Object, short.Object)
	assert.True(m.T, short.Until.Before(long.Until))
	m.UntilServed(m.shop.Name, m.Both...)
}

func (m maintainer) drainWithoutPermission() {
	const withoutDrains = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: activegroups-server},
rules: [{apiGroups: [kuadrant.io], resources: [dnsrecords, dnshealthcheckprobes], verbs: [list, watch, patch]}]}`
	_, err := m.Two.Kubectl(m.T.Context(), withoutDrains, "replace", "-f", "-")
	m.Must(err)
	m.Must(m.Two.Server.Restart(m.T.Context()))
	m.Until(func() error {
		reply, err := m.Two.Server.Query(lab.TXTName(m.shop.Name), dns.TypeHINFO)
		if err == nil && strings.Contains(reply.String(), "drains") {
			err = errors.New("it still reads Drains")
		}
		return err
	})

	assert.Contains(m.T, m.ag(1, "drain demo-02 --all"), "the name server in demo-02 cannot read Drains")
	m.ag(0, "drain demo-02 --all --wait -n "+lab.Namespace)
	assert.Equal(m.T, "demo-02", drainAnnotation(m.env, m.One, m.shop))
	m.servedAtOnce(m.shop, m.One)

	// A lab server stands in for the parent zone's, so that no real one is looked up.
	findings := m.ag(4, "check --parent "+m.One.Server.Address)
	assert.Contains(m.T, findings, "missing-rbac in demo-02")
	assert.NotContains(m.T, findings, "missing-rbac in demo-01")
}
