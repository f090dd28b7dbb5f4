package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// The two hosts of ledgerPolicy, and one that has no policy.
var (
	ledgerDB    = labtest.Host("db")
	ledgerAPI   = labtest.Host("ledger")
	ledgerHosts = []lab.Host{ledgerDB, ledgerAPI}
	ungoverned  = labtest.Host("web")

	ledgerPath   = object.Policies.Path(kube.Key{Namespace: lab.Namespace, Name: "ledger"})
	ledgerPolicy = fmt.Sprintf(`{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy,
  metadata: {name: ledger, namespace: %s},
  spec: {hosts: [%s, %s], together: true, failback: Manual, priority: [[demo-01], [demo-02]]}}`,
		lab.Namespace, ledgerDB.Name, ledgerAPI.Name)
)

func TestManualFailback(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{})
	e.Must(e.Publish(ungoverned))

	e.Run("a first roll-out does not latch onto the standby", testFirstRollOut)
	e.Run("one host's failure moves both, and three replicas write it about once", testFailoverWithReplicas)
	e.Run("the latch holds through the restart of every server", testLatchAfterRestarts)
	e.Run("the latch holds while the policy is deleted and applied again", testLatchWithoutPolicy)
	e.Run("a promotion brings the primary back", promotePrimary)
	e.Run("a scheduled Drain starts and ends", testScheduledDrain)
	// This comes last, because an operator is slow for a while after its API has been down.
	e.Run("the latch holds when the primary's cluster returns with its old one", testPrimaryReturnsWithOldLatch)
}

func testFirstRollOut(e *env) {
	applyInBoth(e, ledgerPolicy)
	untilLedgerCondition(e, e.Both, "MatchesNothing", metav1.ConditionTrue, "")

	for _, h := range ledgerHosts {
		e.Must(e.Two.Put(e.Two.Source(h)))
	}
	untilLatchesStored(e, e.Both, e.Two)
	untilLedgerServed(e, e.Two)

	ledgerTraffic(e, e.Servers())
	for _, h := range ledgerHosts {
		e.Must(e.One.Put(e.One.Source(h)))
	}
	untilLatchesStored(e, e.Both, e.One)
	untilLedgerSettled(e, e.One)
	untilLedgerCondition(e, e.Both, "Ready", metav1.ConditionTrue, "")
	for _, condition := range []string{"MatchesNothing", "UnknownGroup", "Overridden", "DiffersBetweenClusters", "Latched"} {
		untilLedgerCondition(e, e.Both, condition, metav1.ConditionFalse, "")
	}
}

func testFailoverWithReplicas(e *env) {
	replicas := append(withReplicas(e, e.One, "a"), e.Two.Server)
	ledgerTraffic(e, replicas)
	latchesBefore := acceptedWrites(e, "failoverlatches")
	statusesBefore := acceptedWrites(e, "failoverpolicies")

	e.One.App.Fail(ledgerDB.Name)
	untilLatchesStored(e, e.Both, e.Two, e.One)
	for _, s := range replicas {
		for _, h := range ledgerHosts {
			untilServes(e, s, h.Name, e.Two)
		}
	}
	e.UntilVerdict(e.One, ledgerDB, false)
	traffic := ledgerTraffic(e, replicas)
	e.One.App.Recover(ledgerDB.Name)
	untilPrimaryWaits(e, replicas)
	untilLedgerSettled(e, e.Two)
	untilLedgerCondition(e, e.Both, "Latched", metav1.ConditionTrue, "demo-01")
	untilReasonHas(e, "demo-01: latched: it is healthy")
	untilHeartbeats(e, 4)

	latches := acceptedWrites(e, "failoverlatches") - latchesBefore
	statuses := acceptedWrites(e, "failoverpolicies") - statusesBefore
	e.T.Logf("measured: %v writes of two latches and %v of one status, with three replicas", latches, statuses)
	assert.InDelta(e.T, len(ledgerHosts), latches, 0, "each latch is written once")
	assert.Less(e.T, statuses, 6.0, "three replicas do not each write the failure and the recovery")

	rested := writeRequests(e, "failoverlatches") + writeRequests(e, "failoverpolicies")
	untilHeartbeats(e, 6)
	assert.InDelta(e.T, rested, writeRequests(e, "failoverlatches")+writeRequests(e, "failoverpolicies"), 0,
		"steady state writes nothing")
	traffic.StopUnmoved(e.Two)

	var stored v1alpha1.FailoverPolicy
	e.Must(e.One.Call(http.MethodGet, ledgerPath, nil, &stored))
	assert.EqualValues(e.T, 1, stored.Generation, "a status is no change to the policy")
	assert.EqualValues(e.T, 1, stored.Status.ObservedGeneration)
	assert.Equal(e.T, "demo-02", stored.Status.Serving)
	const reason = "demo-01: latched: it is healthy, and waits for a promotion; demo-02: healthy"
	assert.Equal(e.T, []v1alpha1.HostStatus{
		{Name: ledgerDB.Name, Serving: []string{"demo-02"}, Waiting: []string{"demo-01"}, Reason: reason},
		{Name: ledgerAPI.Name, Serving: []string{"demo-02"}, Waiting: []string{"demo-01"}, Reason: reason},
	}, stored.Status.Hosts)
	for _, s := range replicas {
		assert.Len(e.T, logLines(s, "of "+ledgerDB.Name+": [demo-02] has the traffic, and [demo-01] waits"), 1, s.Name)
	}
}

func testLatchAfterRestarts(e *env) {
	for _, s := range e.Servers() {
		s.Kill()
	}
	var traffic []*labtest.Traffic
	for _, s := range e.Servers() {
		e.Must(s.Start(e.T.Context()))
		traffic = append(traffic, ledgerTraffic(e, only(s)))
	}
	untilPrimaryWaits(e, e.Servers())
	for _, toOneServer := range traffic {
		toOneServer.StopUnmoved(e.Two)
	}
}

func testLatchWithoutPolicy(e *env) {
	traffic := ledgerTraffic(e, e.Servers())
	e.Must(e.One.Call(http.MethodDelete, ledgerPath, nil, nil))
	untilLedgerCondition(e, e.Both[1:], "DiffersBetweenClusters", metav1.ConditionTrue, "missing in demo-01")
	e.Must(e.Two.Call(http.MethodDelete, ledgerPath, nil, nil))
	untilHeartbeats(e, 3)
	traffic.Flow()

	applyInBoth(e, ledgerPolicy)
	untilLedgerCondition(e, e.Both, "Latched", metav1.ConditionTrue, "demo-01")
	untilLedgerCondition(e, e.Both, "DiffersBetweenClusters", metav1.ConditionFalse, "")
	traffic.StopUnmoved(e.Two)
}

// promotePrimary writes the promotion to one cluster only, so the other's server has to copy it.
func promotePrimary(e *env) {
	ledgerTraffic(e, e.Servers())
	for _, h := range ledgerHosts {
		var stored v1alpha1.FailoverLatch
		e.Must(e.One.Call(http.MethodGet, latchPathOf(ledgerAPI), nil, &stored))
		const promotion = `{"spec": {"counter": %d, "serving": ["demo-01"], "tier": 0, "out": null, "why": "promoted", "by": "ada"}}`
		e.Must(e.One.Patch(latchPathOf(h), promotion, stored.Spec.Counter+1))
	}
	untilLatchesStored(e, e.Both, e.One)
	untilLedgerSettled(e, e.One)
	untilLedgerCondition(e, e.Both, "Latched", metav1.ConditionFalse, "")
	e.UntilLogged(e.Two.Server, "[demo-01] has the traffic: promoted by ada")
}

func testPrimaryReturnsWithOldLatch(e *env) {
	// Two voters do not take over from a silent primary, unless the policy accepts the risk.
	applyInBoth(e, strings.Replace(ledgerPolicy, "together:", "failover: Automatic, together:", 1))
	untilHeartbeats(e, 2)
	ledgerTraffic(e, only(e.Two.Server))
	e.One.Server.Kill()
	e.One.API.Kill()
	e.One.App.Stop()
	untilLatchesStored(e, e.Both[1:], e.Two, e.One)

	survivor := ledgerTraffic(e, only(e.Two.Server))
	e.Must(e.One.App.Start())
	e.Must(e.One.StartAPI(e.T.Context()))
	untilLatchesStored(e, e.Both[:1], e.One)
	e.UntilSight(e.Two.Server, e.One, true)
	e.Must(e.One.Server.Start(e.T.Context()))
	returned := ledgerTraffic(e, only(e.One.Server))

	untilLatchesStored(e, e.Both, e.Two, e.One)
	untilPrimaryWaits(e, e.Servers())
	survivor.StopUnmoved(e.Two)
	returned.StopUnmoved(e.Two)
}

func testScheduledDrain(e *env) {
	e.UntilSettled(ungoverned.Name, e.Both...)
	e.Traffic(e.Servers(), ungoverned.Name)
	const path = "/apis/activegroups.internal/v1alpha1/drains/upgrade"
	untilPhase := func(want v1alpha1.DrainPhase) {
		e.T.Helper()
		for _, c := range e.Both {
			e.Until(func() error {
				var drain v1alpha1.Drain
				if err := c.Call(http.MethodGet, path, nil, &drain); err != nil {
					return err
				}
				status := drain.Status
				isReady := meta.IsStatusConditionTrue(status.Conditions, "Ready") && status.ObservedGeneration == drain.Generation
				if !isReady || status.Phase != want || status.Matched != 1 {
					return fmt.Errorf("%s: the Drain's status is %+v", c.Name, status)
				}
				return nil
			})
		}
	}
	// schedule sets a field to a time that is about to come, and returns that.
	schedule := func(field string) time.Time {
		at := time.Now().Add(2 * time.Second).Truncate(time.Second)
		for _, c := range e.Both {
			e.Must(c.Patch(path, `{"spec": {%q: %q}}`, field, at.UTC().Format(time.RFC3339)))
		}
		return at
	}

	applyInBoth(e, fmt.Sprintf(`{apiVersion: activegroups.internal/v1alpha1, kind: Drain, metadata: {name: upgrade},
  spec: {group: demo-02, hosts: [%s], from: "2999-01-01T00:00:00Z", reason: kernel upgrade}}`, ungoverned.Name))
	untilPhase(v1alpha1.DrainPending)
	e.UntilServed(ungoverned.Name, e.Both...)

	from := schedule("from")
	e.UntilServed(ungoverned.Name, e.One)
	assert.False(e.T, time.Now().Before(from), "the Drain started early")
	untilPhase(v1alpha1.DrainActive)

	until := schedule("until")
	e.UntilServed(ungoverned.Name, e.Both...)
	assert.False(e.T, time.Now().Before(until), "the Drain ended early")
	untilPhase(v1alpha1.DrainEnded)
}

func applyInBoth(e *env, manifest string) {
	e.T.Helper()
	for _, c := range e.Both {
		_, err := c.Kubectl(e.T.Context(), manifest, "apply", "-f", "-")
		e.Must(err)
	}
}

func ledgerTraffic(e *env, servers []*lab.Server) *labtest.Traffic {
	return e.Traffic(servers, ledgerDB.Name, ledgerAPI.Name)
}

func untilLedgerServed(e *env, c *lab.Cluster) {
	e.T.Helper()
	for _, h := range ledgerHosts {
		e.UntilServed(h.Name, c)
	}
}

func untilLedgerSettled(e *env, c *lab.Cluster) {
	e.T.Helper()
	for _, h := range ledgerHosts {
		e.UntilSettled(h.Name, c)
	}
}

// ledgerState returns the series that is 1 while a cluster's group is in a state.
func ledgerState(c *lab.Cluster, state string) string {
	return fmt.Sprintf("coredns_activegroups_group_reason{group=%q,scope=%q,state=%q}", c.Name, ledgerDB.Name, state)
}

// untilPrimaryWaits waits until servers know that the primary is healthy, and that only the latch keeps it out.
func untilPrimaryWaits(e *env, servers []*lab.Server) {
	e.T.Helper()
	for _, s := range servers {
		e.UntilMetric(s, ledgerState(e.One, "latched"), 1)
	}
}

func latchPathOf(h lab.Host) string {
	return object.Latches.Path(kube.Key{Namespace: lab.ServerNamespace, Name: object.LatchName(h.Name + ".")})
}

// untilLatchesStored waits until both hosts' latches, in some clusters, name one group as serving and others as out.
func untilLatchesStored(e *env, in []*lab.Cluster, serving *lab.Cluster, out ...*lab.Cluster) {
	e.T.Helper()
	for _, h := range ledgerHosts {
		e.Until(func() error { return latchedTo(in, h, serving, out...) })
	}
}

func untilLedgerCondition(e *env, in []*lab.Cluster, condition string, want metav1.ConditionStatus, inMessage string) {
	e.T.Helper()
	for _, c := range in {
		e.Until(func() error {
			var stored v1alpha1.FailoverPolicy
			if err := c.Call(http.MethodGet, ledgerPath, nil, &stored); err != nil {
				return err
			}
			found := meta.FindStatusCondition(stored.Status.Conditions, condition)
			if found == nil || found.Status != want || !strings.Contains(found.Message, inMessage) {
				return fmt.Errorf("%s: the policy's condition %s is %+v", c.Name, condition, found)
			}
			return nil
		})
	}
}

// untilReasonHas waits until the policy's status in both clusters says something of its first host.
func untilReasonHas(e *env, text string) {
	e.T.Helper()
	for _, c := range e.Both {
		e.Until(func() error {
			var stored v1alpha1.FailoverPolicy
			if err := c.Call(http.MethodGet, ledgerPath, nil, &stored); err != nil {
				return err
			}
			if hosts := stored.Status.Hosts; len(hosts) == 0 || !strings.Contains(hosts[0].Reason, text) {
				return fmt.Errorf("%s: the policy's hosts are %+v", c.Name, hosts)
			}
			return nil
		})
	}
}

// writeRequests counts the first cluster's requests to write a resource that have some more labels.
func writeRequests(e *env, resource string, labels ...string) (sum float64) {
	for _, verb := range []string{"POST", "PUT", "PATCH"} {
		wanted := []string{fmt.Sprintf("resource=%q", resource), fmt.Sprintf("verb=%q", verb)}
		count, err := e.One.Requests(e.T.Context(), append(wanted, labels...)...)
		e.Must(err)
		sum += count
	}
	return sum
}

func acceptedWrites(e *env, resource string) float64 { return writeRequests(e, resource, `code="20`) }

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
