package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// In each of these, demo-01 is the primary, and something happens that is no cause for another move.
func TestHealthWithAStandby(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Corefile: healthCorefile})

	e.Run("one of four node addresses leaves alone", testNodeReboot)
	e.Run("servers that restart before a fault move once each way", testRestartBeforeFault)
	e.Run("servers that restart during rise agree and keep a promotion", testRestartDuringRise)
	// This comes last, because its hosts keep the lab busy.
	e.Run("a fault that both clusters share moves none of 44 hosts", testSharedFault)
}

const (
	manualFailback = "failback: Manual"
	longRise       = "rise: 30s"
	// checksInLongRise is a little more than fit into longRise.
	checksInLongRise = 21
)

func testNodeReboot(e *env) {
	h := labtest.Host("nodes")
	addresses := []string{"127.0.1.91", "127.0.1.92", "127.0.1.93", "127.0.1.94"}
	rebooting, others := e.One.NewApp(addresses[0]), e.One.NewApp(addresses[1:]...)
	e.Must(errors.Join(rebooting.Start(), others.Start()))
	record, err := e.One.BuiltSource(h, addresses...)
	e.Must(err)
	e.Must(errors.Join(e.One.Put(record), e.Two.Put(e.Two.Source(h))))
	untilProbed := func(address string, healthy bool) {
		e.UntilVerdict(e.One, lab.Host{Name: h.Name, Address: address}, healthy)
	}
	untilAnswered := func(want []string) {
		e.T.Helper()
		e.UntilAll(func(s *lab.Server) error { return s.HasAddresses(h.Name, want...) })
	}
	for _, address := range addresses {
		untilProbed(address, true)
	}
	e.UntilVerdict(e.Two, h, true)
	untilAnswered(append(slices.Clone(addresses), e.Two.Gateway))
	preferPrimary(e, manualFailback, h)
	untilAnswered(addresses)
	e.Until(func() error { return latchedTo(e.Both, h, e.One) })

	traffic := e.Traffic(e.Servers(), h.Name)
	rebooting.Stop()
	timed(e, "dead node to dropped on both servers", func() { untilAnswered(addresses[1:]) })
	untilProbed(addresses[0], false)
	countPasses(e, e.Two, h).untilMore(checksToSettle / 2)
	e.Must(rebooting.Start())
	timed(e, "repair to answered on both servers", func() { untilAnswered(addresses) })
	assert.Equal(e.T, labtest.Seen{Texts: []string{lab.GroupsText(e.One)}, Addresses: addresses}, traffic.Stop())
	e.Must(latchedTo(e.Both, h, e.One))
}

// A server that forgot how long the standby has passed would rank it no higher than a primary that has just failed.
func testRestartBeforeFault(e *env) {
	h := labtest.Host("restarted")
	e.Healthy(h)
	preferPrimary(e, longRise, h)
	e.UntilSettled(h.Name, e.One)

	seen := followMoves(e, e.Servers(), h)
	for _, s := range e.Servers() {
		seen.traffic[s].Restart(s)
	}
	countPasses(e, e.One, h).untilMore(3)
	e.One.App.Fail(h.Name)
	e.UntilServed(h.Name, e.Two)
	e.UntilVerdict(e.One, h, false)
	timed(e, "repair to answered on both servers", func() {
		countPasses(e, e.One, h).untilMore(checksInLongRise)
		e.UntilServed(h.Name, e.One)
	})
	seen.assertWere(alone(e.One), alone(e.Two), alone(e.One))
}

func testRestartDuringRise(e *env) {
	automatic, manual := labtest.Host("automatic"), labtest.Host("manual")
	e.Must(e.Publish(manual))
	e.Healthy(automatic)
	e.Healthy(manual)
	preferPrimary(e, longRise, automatic)
	preferPrimary(e, longRise+", "+manualFailback, manual)
	e.UntilSettled(automatic.Name, e.One)
	e.Until(func() error { return latchedTo(e.Both, manual, e.One) })
	sh := newShell(e)

	e.One.App.Fail(automatic.Name)
	e.One.App.Fail(manual.Name)
	e.UntilSettled(automatic.Name, e.Two)
	e.Until(func() error { return latchedTo(e.Both, manual, e.Two, e.One) })
	// The manual host recovers first, so it has passed for `rise` by the time that the other has.
	countPasses(e, e.One, manual).untilMore(2)
	seen := followMoves(e, e.Servers(), automatic)
	passes := countPasses(e, e.One, automatic)

	// A server that began `rise` again here would lag by far more than the few checks that it is given.
	ns1, ns2 := e.One.Server, e.Two.Server
	passes.untilMore(checksInLongRise * 2 / 3)
	seen.traffic[ns2].Restart(ns2)
	untilServes(e, ns1, automatic.Name, e.One)
	passes.untilMore(3)
	disagreement := ns2.Serves(automatic.Name, e.One)

	seen.traffic[ns2].Restart(ns2)
	// If a server undoes the promotion, the command's own wait would only time out, and not say why.
	sh.ag(0, "promote --wait=false demo-01 "+manual.Name)
	passes.untilMore(checksToSettle / 2)
	isPromoted := e.OnAll(func(s *lab.Server) error { return s.Serves(manual.Name, e.One) })
	e.Must(errors.Join(disagreement, latchedTo(e.Both, manual, e.One), isPromoted()))
	seen.assertWere(alone(e.Two), alone(e.One))
}

func testSharedFault(e *env) {
	const faultLasts = 6 * time.Second
	// With this many, some hosts are checked in one cluster just before the fault starts or ends, and in the other just after.
	hosts := make([]lab.Host, 44)
	for i := range hosts {
		hosts[i] = referenceHost(fmt.Sprint("shared-", i))
		e.Must(e.Publish(hosts[i]))
	}
	for _, h := range hosts {
		for _, c := range e.Both {
			e.UntilVerdict(c, h, true)
		}
	}
	preferPrimary(e, manualFailback, hosts...)
	for _, h := range hosts {
		e.Until(func() error { return latchedTo(e.Both, h, e.One) })
		e.UntilServed(h.Name, e.One)
	}
	countPasses(e, e.One, hosts[0]).untilMore(2)

	traffic := e.Traffic(e.Servers(), namesOfHosts(hosts)...)
	for _, c := range e.Both {
		c.App.Fail(lab.AllHosts)
	}
	time.Sleep(faultLasts)
	for _, c := range e.Both {
		c.App.Recover(lab.AllHosts)
	}
	countPasses(e, e.One, hosts[0]).untilMore(checksToSettle)

	moved := slices.DeleteFunc(slices.Clone(hosts), func(h lab.Host) bool { return latchedTo(e.Both, h, e.One) == nil })
	assert.Empty(e.T, namesOfHosts(moved), "%d of %d latches have changed", len(moved), len(hosts))
	traffic.StopUnmoved(e.One)
}

// preferPrimary gives hosts a FailoverPolicy that puts demo-01 first, and has some more fields.
func preferPrimary(e *env, fields string, hosts ...lab.Host) {
	e.T.Helper()
	applyInBoth(e, fmt.Sprintf(`{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy,
  metadata: {name: %s, namespace: %s}, spec: {hosts: [%s], priority: [[demo-01], [demo-02]], %s}}`,
		hosts[0].RecordName(), lab.Namespace, strings.Join(namesOfHosts(hosts), ", "), fields))
}

func namesOfHosts(hosts []lab.Host) (names []string) {
	for _, h := range hosts {
		names = append(names, h.Name)
	}
	return names
}

// latchedTo returns nil if a host's latch, in some clusters, names one group as serving and just these others as out.
func latchedTo(in []*lab.Cluster, h lab.Host, serving *lab.Cluster, out ...*lab.Cluster) error {
	isNamed := func(group string, c *lab.Cluster) bool { return group == c.Name }
	for _, c := range in {
		var latch v1alpha1.FailoverLatch
		if err := c.Call(http.MethodGet, latchPathOf(h), nil, &latch); err != nil {
			return err
		}
		if !slices.Equal(latch.Spec.Serving, []string{serving.Name}) || !slices.EqualFunc(latch.Spec.Out, out, isNamed) {
			return fmt.Errorf("%s: the latch of %s is %+v", c.Name, h.Name, latch.Spec)
		}
	}
	return nil
}
