package release

import (
	"flag"
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

var earlierCommit = flag.String("earlier", "682e2bb", "the commit that users upgrade from")

var (
	echo = labtest.Host("echo")
	// drained is drained from the second cluster before the upgrade, and has to stay so.
	drained = labtest.Host("drained")
	// steady is healthy throughout.
	steady = labtest.Host("steady")
	// latched has manual failback, and has failed over to the second cluster before the upgrade.
	latched = labtest.Host("latched")
)

const manualFailback = `{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy, metadata: {name: latched, namespace: api-gateway},
  spec: {hosts: [latched.k.example.com], failback: Manual, priority: [[demo-01], [demo-02]]}}`

// replica is a name server that is being asked without pause.
type replica struct {
	*lab.Server
	echoTraffic, drainedTraffic, steadyTraffic, latchedTraffic *labtest.Traffic
}

// fleet is two clusters with two replicas each. Each cluster's operator asks its first one.
type fleet struct {
	*labtest.Env
	replicas []*replica
	// started counts the servers so far, to give each a name of its own.
	started int
}

// TestARollingUpgradeAndTheWayBack follows docs/install.md. Any reply without an address or a TXT
// fails it, and so does any that leaves out a healthy site.
func TestARollingUpgradeAndTheWayBack(t *testing.T) {
	t.Parallel()
	require.NoError(t, lab.Make("bin/release-"+*earlierCommit+"/coredns"))
	// These are the directories with each release's programs.
	oldRelease, newRelease := lab.Bin("release-"+*earlierCommit), lab.Bin("")
	f := startOldRelease(t, oldRelease)
	oneFirst, oneSecond, twoFirst, twoSecond := f.replicas[0], f.replicas[1], f.replicas[2], f.replicas[3]

	t.Log("Each cluster has an old and a new replica.")
	f.replace(oneFirst, newRelease)
	f.replace(twoSecond, newRelease)
	f.failOverAndBack(f.Two, f.One, f.Two.App.Fail)

	t.Log("One cluster is all new, and the other all old.")
	f.replace(oneSecond, newRelease)
	f.replace(twoSecond, oldRelease)
	f.failOverAndBack(f.One, f.Two, f.One.App.Hang)

	t.Log("All replicas are new, and get the new CRDs and roles.")
	f.replace(twoFirst, newRelease)
	f.replace(twoSecond, newRelease)
	for _, c := range f.Both {
		f.Must(c.ApplyCRDs(t.Context()))
		f.Must(c.ApplyRoles(t.Context()))
	}
	for _, r := range f.replicas {
		f.UntilMetric(r.Server, `coredns_activegroups_problems{kind="refused-verdicts"}`, 0)
	}
	for _, r := range f.replicas {
		f.UntilMetric(r.Server, "coredns_activegroups_voter_able", 2)
	}
	f.failOverAndBack(f.Two, f.One, f.Two.App.Fail)

	t.Log("The way back. The CRDs and the roles stay.")
	for _, r := range f.replicas {
		f.replace(r, oldRelease)
	}
	f.failOverAndBack(f.One, f.Two, f.One.App.Fail)
	for _, r := range f.replicas {
		f.stopTraffic(r)
	}
}

func startOldRelease(t *testing.T, oldRelease string) *fleet {
	f := &fleet{Env: labtest.Start(t, lab.Options{NoServers: true, NoOperators: true})}
	for _, c := range f.Both {
		f.installOldManifests(c, oldRelease)
	}
	for _, c := range f.Both {
		// The accounts were made anew, which voids their tokens.
		for _, target := range f.Both {
			f.Must(c.RenewCredentials(target, lab.LongLived))
		}
		first, second := f.startReplica(c, oldRelease), f.startReplica(c, oldRelease)
		f.replicas = append(f.replicas, first, second)
		c.Server = first.Server
		f.Must(c.StartOperator(t.Context()))
	}
	f.Healthy(echo)
	f.Healthy(drained)
	f.Healthy(steady)
	f.latchInSecondCluster()

	onCall := shell{t: t, env: []string{"KUBECONFIG=" + f.One.Kubeconfig + ":" + f.Two.Kubeconfig, "HOME=" + t.TempDir()}}
	onCall.run(filepath.Join(oldRelease, "kubectl-activegroups"), "drain", f.Two.Name, drained.Name, "--wait",
		"--contexts", f.One.Name+","+f.Two.Name, "--nameservers", f.One.Server.Address+","+f.Two.Server.Address)
	f.untilServed(drained, f.One)
	f.untilServed(echo, f.Both...)
	for _, r := range f.replicas {
		f.startTraffic(r)
	}
	return f
}

func (f *fleet) latchInSecondCluster() {
	f.Healthy(latched)
	for _, c := range f.Both {
		_, err := c.Kubectl(f.T.Context(), manualFailback, "apply", "-f", "-")
		f.Must(err)
	}
	f.untilServed(latched, f.One)
	f.One.App.Fail(latched.Name)
	f.untilServed(latched, f.Two)
	for _, c := range f.Both {
		f.Until(func() error {
			_, err := c.Kubectl(f.T.Context(), "", "-n", lab.ServerNamespace, "wait", "failoverlatch/"+latched.Name,
				"--for=jsonpath={.spec.tier}=1", "--timeout=0")
			return err
		})
	}
	f.One.App.Recover(latched.Name)
}

// installOldManifests replaces what the lab has installed with what the old release ships.
func (f *fleet) installOldManifests(c *lab.Cluster, oldRelease string) {
	for _, args := range [][]string{
		{"delete", "-k", filepath.Join(lab.Root(), "deploy/crds")},
		{"delete", "-k", filepath.Join(lab.Root(), "deploy/base/rbac")},
		{"apply", "-k", filepath.Join(oldRelease, "deploy/crds")},
		{"apply", "-k", filepath.Join(oldRelease, "deploy/base/rbac")},
	} {
		_, err := c.Kubectl(f.T.Context(), "", args...)
		f.Must(err)
	}
}

func (f *fleet) startReplica(c *lab.Cluster, release string) *replica {
	f.T.Helper()
	f.started++
	s := c.NewServer(fmt.Sprintf("ns-%s-%d", c.Name, f.started), lab.Corefile{})
	s.Command[0] = filepath.Join(release, "coredns")
	f.Must(s.Start(f.T.Context()))
	return &replica{Server: s}
}

// replace does what a Deployment does: the successor takes queries as soon as it is ready, and only then does the replica end.
func (f *fleet) replace(r *replica, release string) {
	f.T.Helper()
	c := r.Cluster
	successor := f.startReplica(c, release)
	f.startTraffic(successor)
	f.Must(successor.Serves(echo.Name, f.Both...))
	if c.Server == r.Server {
		c.Server = successor.Server
		f.Must(c.SetOperatorResolver(successor.Address))
	}
	f.stopTraffic(r)
	<-r.End(syscall.SIGTERM)
	*r = *successor
}

func (f *fleet) startTraffic(r *replica) {
	servers := []*lab.Server{r.Server}
	r.echoTraffic = f.Traffic(servers, echo.Name)
	r.drainedTraffic = f.Traffic(servers, drained.Name)
	r.steadyTraffic = f.Traffic(servers, steady.Name)
	r.latchedTraffic = f.Traffic(servers, latched.Name)
}

func (f *fleet) stopTraffic(r *replica) {
	f.T.Helper()
	r.echoTraffic.Stop()
	r.drainedTraffic.StopUnmoved(f.One)
	r.steadyTraffic.StopUnmoved(f.Both...)
	r.latchedTraffic.StopUnmoved(f.Two)
}

// untilServed waits until every replica answers with just these clusters, and the operators have published them.
func (f *fleet) untilServed(host lab.Host, clusters ...*lab.Cluster) {
	f.T.Helper()
	for _, r := range f.replicas {
		f.Until(func() error { return r.Serves(host.Name, clusters...) })
	}
	f.Until(func() error { return f.Settled(host.Name, clusters...) })
}

func (f *fleet) failOverAndBack(from, to *lab.Cluster, fail func(host string)) {
	f.T.Helper()
	fail(echo.Name)
	f.untilServed(echo, to)
	from.App.Recover(echo.Name)
	f.untilServed(echo, f.Both...)
}
