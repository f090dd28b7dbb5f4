package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const witnessValues = `
cluster: demo-03
zone: k.example.com
image: {repository: registry.example.com/coredns-activegroups}
activegroups: {within: 10s}
witness: true
`

// voters is someone on call for the hosts of ledgerPolicy.
type voters struct{ shell }

func TestQuorum(t *testing.T) {
	t.Parallel()
	corefile := lab.Corefile{Status: true, NoPeers: true, ActiveGroups: "within 10s\npeer_secrets kuadrant-coredns"}
	e := labtest.Start(t, lab.Options{Witness: true, NoServers: true, Corefile: corefile})
	for _, s := range e.Servers() {
		e.Must(s.Start(t.Context()))
	}
	v := voters{newShell(e)}
	v.ag(0, "peer add")
	for _, h := range ledgerHosts {
		e.Healthy(h)
	}
	applyInBoth(e, ledgerPolicy)
	untilLatchesStored(e, e.Both, e.One)

	for _, step := range []struct {
		name string
		run  func(voters)
	}{
		{"two voters wait for a person, whose promotion stands", voters.silentPrimary},
		{"a witness is one chart value and one peer add", voters.addWitness},
		{"a frozen server gives no old answer", voters.frozenServer},
		{"a lost witness is a warning, and stays a voter until a person removes it", voters.loseWitness},
	} {
		e.Run(step.name, func(e *env) { step.run(voters{shell{e, v.kubeconfig}}) })
	}
}

// all runs the plugin on the sites and the witness.
func (v voters) all(want int, args string) string {
	v.T.Helper()
	stdout, stderr := v.run(want, "kubectl activegroups --contexts demo-01,demo-02,demo-03 "+args)
	return stdout + stderr
}

func (v voters) untilPrinted(command func(int, string) string, args, want string) (printed string) {
	v.T.Helper()
	v.Until(func() error {
		if printed = command(anyExit, args); !strings.Contains(printed, want) {
			return fmt.Errorf("`%s` does not say %q:\n%s", args, want, printed)
		}
		return nil
	})
	return printed
}

func (v voters) untilVoters(able int, servers ...*lab.Server) {
	v.T.Helper()
	for _, s := range servers {
		v.UntilMetric(s, "coredns_activegroups_voter_able", float64(able))
	}
}

func (v voters) silentPrimary() {
	v.untilVoters(2, v.Servers()...)
	v.untilPrinted(v.ag, "check", "db.k.example.com,ledger.k.example.com: failover Quorum. Survives unaided: a failure that the serving cluster reports; "+
		"the loss of one other voter. Needs a person: a serving cluster that is dead or cut off")

	standby := v.Two.Server
	traffic := ledgerTraffic(v.env, only(standby))
	v.One.Server.Kill()
	v.One.API.Kill()
	v.One.App.Stop()
	v.UntilMetric(standby, `coredns_activegroups_awaits_person{group="demo-02"`, 2)
	v.UntilSight(standby, v.One, false)
	traffic.StopUnmoved(v.One)

	const command = "kubectl activegroups promote demo-02 db.k.example.com"
	v.UntilLogged(standby, command)
	v.T.Log("\n" + v.untilPrinted(v.ag, "status", command))
	v.untilPrinted(v.ag, "status "+ledgerDB.Name, command)
	page, err := lab.Get("http://" + standby.StatusAddress + "/")
	v.Must(err)
	assert.Contains(v.T, page, command)

	// The dead primary's name server is not waited for.
	printed := v.ag(3, fmt.Sprintf("promote demo-02 %s --nameservers %s,%s", ledgerDB.Name, v.One.Server.Address, standby.Address))
	v.T.Log("\n" + printed)
	assert.Contains(v.T, printed, "Make sure that the name servers of demo-01 are stopped")
	assert.Contains(v.T, printed, "Cached answers will have expired")

	for _, h := range ledgerHosts {
		untilServes(v.env, standby, h.Name, v.Two)
	}
	traffic = ledgerTraffic(v.env, only(standby))
	v.Must(errors.Join(v.One.App.Start(), v.One.StartAPI(v.T.Context()), v.One.Server.Start(v.T.Context())))
	returned := ledgerTraffic(v.env, only(v.One.Server))
	untilPrimaryWaits(v.env, v.Servers())
	v.Until(func() error {
		if stdout, _ := v.run(0, "kubectl --context demo-01 -n kuadrant-coredns get failoverlatches -o json"); strings.Contains(stdout, "unconfirmed") {
			return errors.New("the voters have yet to confirm the promotion")
		}
		return nil
	})
	traffic.StopUnmoved(v.Two)
	returned.StopUnmoved(v.Two)
	v.ag(0, "promote demo-01 "+ledgerDB.Name)
}

func (v voters) addWitness() {
	w := v.Witness
	// Helm takes over nothing that the lab has applied.
	v.run(0, "kubectl --context demo-03 delete -k deploy/base/rbac")
	v.run(0, "kubectl --context demo-03 -n kuadrant-coredns delete configmap kuadrant-coredns")
	_, err := v.Helm(v.T.Context(), witnessValues, "install", "activegroups", lab.Chart(), "--values", "-", "--set", "crds.enabled=false",
		"--kubeconfig", w.Kubeconfig, "--namespace", lab.ServerNamespace)
	v.Must(err)
	corefile, _ := v.run(0, "kubectl --context demo-03 -n kuadrant-coredns get configmap kuadrant-coredns -o jsonpath={.data.Corefile}")
	serviceType, _ := v.run(0, "kubectl --context demo-03 -n kuadrant-coredns get service kuadrant-coredns -o jsonpath={.spec.type}")
	assert.Equal(v.T, "ClusterIP", serviceType)

	v.Must(w.RenewCredentials(w, lab.LongLived))
	state, err := os.MkdirTemp(v.Dir, "state")
	v.Must(err)
	w.Server.Corefile.Whole = v.OutsideAPod(strings.Replace(corefile, "/var/lib/coredns", state, 1), w.Server.Port(), w.CredentialsFile(w))
	w.Server.Env = []string{"ACTIVEGROUPS_CLUSTER=demo-03"}
	v.Must(w.Server.Launch())
	v.UntilLogged(w.Server, "Cluster demo-03 is in sight")

	traffic := ledgerTraffic(v.env, v.Servers())
	v.all(0, "peer add")
	v.untilVoters(3, v.Servers()...)
	// A witness needs no Kuadrant, and no policy.
	printed := v.untilPrinted(v.all, "check", "No findings")
	assert.Contains(v.T, printed, "Survives unaided: a failure that the serving cluster reports; a serving cluster that is dead or cut off")
	assert.Contains(v.T, v.all(anyExit, "status "+ledgerDB.Name), "Worst-case failover: 14.")
	assert.Regexp(v.T, `demo-03 .* in sight \(witness\)`, v.all(anyExit, "status"))
	traffic.StopUnmoved(v.One)
}

func (v voters) frozenServer() {
	frozen := v.One.Server
	v.Must(frozen.Signal(syscall.SIGSTOP))
	v.One.App.Stop()
	untilServes(v.env, v.Two.Server, ledgerDB.Name, v.Two)

	// The query lies in the socket as the process wakes.
	conn, err := dns.Dial("udp", frozen.Address)
	v.Must(err)
	defer conn.Close()
	v.Must(errors.Join(conn.WriteMsg(lab.Question(ledgerDB.Name, dns.TypeA)), frozen.Signal(syscall.SIGCONT)))
	reply, err := conn.ReadMsg()
	v.Must(err)
	require.NotContains(v.T, reply.String(), v.One.Gateway)

	v.Must(v.One.App.Start())
	untilPrimaryWaits(v.env, v.Servers())
	untilLedgerServed(v.env, v.Two)
}

func (v voters) loseWitness() {
	traffic := ledgerTraffic(v.env, v.Servers())
	v.Witness.Server.Kill()
	v.Witness.API.Kill()
	v.untilVoters(2, v.Servers()...)
	v.untilPrinted(v.ag, "check", "voter-lost in demo-03")

	v.run(0, "kubectl --context demo-01 -n kuadrant-coredns delete secret demo-03")
	traffic.Restart(v.One.Server)
	v.UntilMetric(v.One.Server, `coredns_activegroups_voter_able{cluster="demo-03"}`, 0)

	assert.Contains(v.T, v.ag(anyExit, "peer remove demo-03"), "It is no longer a voter in: demo-01,demo-02.")
	v.Until(func() error {
		if _, err := v.One.Server.Metric(`coredns_activegroups_voter_able{cluster="demo-03"}`); err == nil {
			return errors.New("it is still a voter")
		}
		return nil
	})
	traffic.StopUnmoved(v.Two)
}
