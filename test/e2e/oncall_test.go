package e2e

import (
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// asAccount returns a shell whose user, in both clusters, is a new account with some of the on-call roles.
func (m maintainer) asAccount(name string, roles ...string) shell {
	var paths []string
	for _, c := range m.Both {
		const inNamespace = "-n " + lab.ServerNamespace
		m.kubectl(c, inNamespace, "create serviceaccount", name)
		for _, role := range roles {
			binding := fmt.Sprintf("%s-%s --serviceaccount %s:%[1]s", name, role, lab.ServerNamespace)
			m.kubectl(c, "create clusterrolebinding", binding, "--clusterrole", role)
			m.kubectl(c, inNamespace, "create rolebinding", binding, "--role", role)
		}
		token, err := c.Token(lab.Account{Namespace: lab.ServerNamespace, Name: name}, time.Hour)
		m.Must(err)
		path, err := m.WriteFile(name+"-"+c.Name+".kubeconfig", c.KubeconfigFor(c.APIAddress, token))
		m.Must(err)
		paths = append(paths, path)
	}
	return shell{m.env, strings.Join(paths, ":")}
}

func (m maintainer) onCallRoles() {
	for _, c := range m.Both {
		m.kubectl(c, "apply -f deploy/components/on-call/reader.yaml -f deploy/components/on-call/drainer.yaml")
	}
	nobody := m.asAccount("nobody")
	reader := m.asAccount("reader", "activegroups-reader")
	drainer := m.asAccount("drainer", "activegroups-reader", "activegroups-drainer")
	m.Until(func() error {
		// The API servers learn of a binding a moment after it is made.
		for _, c := range m.Both {
			question := "kubectl auth can-i update failoverlatches -n kuadrant-coredns --context " + c.Name
			if answer, _ := drainer.run(anyExit, question); answer != "yes\n" {
				return fmt.Errorf("%s: %s", question, answer)
			}
		}
		return nil
	})
	refused := func(sh shell, line, need string) {
		out := sh.ag(1, line)
		assert.Contains(m.T, out, "you are forbidden to "+need, line)
		assert.NotRegexp(m.T, `(?i)unknown|unreachable|again later|was found`, out, line)
	}
	const byReader, byDrainer = " (the role activegroups-reader allows it)", " (the role activegroups-drainer allows it)"
	drain := "drain demo-02 " + m.shop.Name
	promote := "promote demo-02 " + m.db.Name

	for _, line := range []string{"status", "check", drain, "un" + drain, promote, "peer remove demo-02"} {
		refused(nobody, line, "list dnsrecords cluster-wide"+byReader)
	}
	refused(nobody, "peer list", "get configmaps in namespace kuadrant-coredns"+byReader)
	refused(nobody, "dtc plan", "get leases in namespace kuadrant-coredns"+byReader)
	refused(nobody, "peer add", "create serviceaccounts/token in namespace kuadrant-coredns (no on-call role")

	assert.NotContains(m.T, reader.ag(0, "status"), "forbidden")
	checked := reader.ag(anyExit, "check")
	assert.Equal(m.T, 2, strings.Count(checked, "forbidden"), checked)
	assert.Equal(m.T, 2, strings.Count(checked, "forbidden to list secrets in namespace kuadrant-coredns (no on-call"))
	assert.Regexp(m.T, `(?s)demo-01 +demo-02 +corefile.*forbidden to list secrets`, reader.ag(3, "peer list"))
	reader.ag(0, drain+" --dry-run")
	refused(reader, drain, "patch dnsrecords in namespace "+lab.Namespace+byDrainer)
	refused(reader, drain+" --for 1h", "create drains cluster-wide"+byDrainer)
	refused(reader, promote, "update failoverlatches in namespace kuadrant-coredns"+byDrainer)

	for _, form := range []string{"", " --reason test"} {
		assert.NotContains(m.T, drainer.ag(0, drain+form+" --wait"), "forbidden")
		m.servedAtOnce(m.shop, m.One)
		assert.NotContains(m.T, drainer.ag(0, "un"+drain+" --wait"), "forbidden")
		m.servedAtOnce(m.shop, m.Both...)
	}
	drainer.ag(0, promote)
	m.servedAtOnce(m.db, m.Two)
	drainer.ag(0, "promote demo-01 "+m.db.Name)
	m.untilLatchServes(m.One)
	refused(drainer, "peer renew", "list secrets in namespace kuadrant-coredns")
}

// testPeerRemoval needs the peers to come from Secrets, and leaves them so.
func testPeerRemoval(e *env) {
	sh := newShell(e)
	const watched = `coredns_activegroups_peer_info{cluster="demo-02"`
	assert.Regexp(e.T, `demo-01 +demo-02 +secret kuadrant-coredns/demo-02 +https://\S+ +20\d\d-`, sh.ag(0, "peer list"))
	const effect = `echo.k.example.com +demo-02 +demo-01 +stays served`
	assert.Regexp(e.T, effect, sh.ag(0, "peer remove demo-02 --dry-run"))
	e.UntilMetric(e.One.Server, watched, 1)

	// As if the peer were dead: only what the operators have published shows its hosts.
	stdout, _ := sh.run(0, "kubectl activegroups --context demo-01 peer remove demo-02")
	assert.Regexp(e.T, effect, stdout)
	e.Until(func() error { return e.One.Server.Serves("echo."+lab.Zone, e.One) })
	assert.NotRegexp(e.T, `demo-01 +demo-02`, sh.ag(0, "peer list"))

	sh.ag(0, "peer add")
	e.UntilSight(e.One.Server, e.Two, true)
	for _, host := range []lab.Host{labtest.Host("echo"), labtest.Host("shop")} {
		e.UntilSettled(host.Name, e.Both...)
	}
}
