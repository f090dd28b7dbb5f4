package write

import (
	"encoding/json"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/internal/view/findings"
	"example.com/coredns-activegroups/internal/view/report"
)

// soon is enough for a change to be surveyed and written.
const soon = 250*time.Millisecond + 2*statusJitter

var policyKey = kube.Key{Namespace: objecttest.Record("a", db).Key.Namespace, Name: "p"}

// statusReplica is a name server in cluster a.
type statusReplica struct {
	modeltest.Server
	feed *result.Feed
}

func newStatusReplica(t *testing.T, local kube.API) statusReplica {
	r := statusReplica{Server: modeltest.NewServer(), feed: result.NewFeed()}
	serving := func() report.ServingFunc { return func(string) report.Serving { return report.Serving{} } }
	findings.Follow(t.Context(), r.feed, findings.Config{Serving: serving, Surveyed: Statuses(t.Context(), local)})
	r.SetSite("b", db, object.Passing)
	r.seePolicy(1)
	r.seePrimary(object.Passing)
	return r
}

func (r statusReplica) publish() {
	update := r.Update()
	r.feed.Publish(update.Result, update.Changed)
}

func (r statusReplica) seePolicy(generation int64) {
	spec := object.PolicySpec{Hosts: object.Hosts{db}, Priority: []object.Tier{{"a"}, {"b"}}}
	r.SetPolicy("a", policyKey, &object.Policy{Key: policyKey, Spec: spec, Generation: generation})
}

func (r statusReplica) seePrimary(verdict object.Verdict) {
	r.SetSite("a", db, verdict)
	r.publish()
}

func clusterWithPolicy(t *testing.T) *objecttest.Objects {
	local := &objecttest.Objects{}
	require.NoError(t, local.Set(object.Policies.Path(policyKey), []byte(`{"metadata": {"generation": 1}, "spec": {}}`)))
	return local
}

func storedStatus(t *testing.T, local *objecttest.Objects) v1alpha1.FailoverPolicyStatus {
	body, err := local.Get(object.Policies.Path(policyKey))
	require.NoError(t, err)
	var stored v1alpha1.FailoverPolicy
	require.NoError(t, json.Unmarshal(body, &stored))
	return stored.Status
}

// writesOnceAtRest asserts that all requests end, and returns how many writes there were.
func writesOnceAtRest(t *testing.T, local *objecttest.Objects, replicas ...statusReplica) int {
	pass(2 * statusRecheck)
	requests, writes := local.Counts()
	for _, r := range replicas {
		r.SetSite("b", "other.example.com.", object.Passing)
		r.publish()
	}
	pass(time.Hour)
	later, _ := local.Counts()
	assert.Equal(t, requests, later, "steady state makes no request")
	return writes
}

func TestReplicasWriteEachChangeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		local := clusterWithPolicy(t)
		local.BeforeWrite = func(request kube.Request) error {
			assert.Equal(t, object.Policies.Path(policyKey)+"/status", request.Path)
			return nil
		}
		replicas := []statusReplica{newStatusReplica(t, local), newStatusReplica(t, local), newStatusReplica(t, local)}
		pass(time.Minute / 2)
		before := storedStatus(t, local)
		assert.Equal(t, "a", before.Serving)

		for _, r := range replicas {
			r.seePrimary(object.Failing)
		}
		pass(soon)
		after := storedStatus(t, local)
		assert.Equal(t, "b", after.Serving)
		assert.Equal(t, before.Conditions, after.Conditions, "a condition that stands keeps its time")
		assert.Equal(t, 2, writesOnceAtRest(t, local, replicas...))
	})
}

func TestReplicasThatDisagreeStopWriting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		local := clusterWithPolicy(t)
		one, other := newStatusReplica(t, local), newStatusReplica(t, local)
		pass(soon)
		other.seePrimary(object.Failing)
		assert.LessOrEqual(t, writesOnceAtRest(t, local, one, other), 4)
	})
}

func TestAStatusIsWrittenOnlyToItsOwnGeneration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		local := &objecttest.Objects{}
		require.NoError(t, local.Set(object.Policies.Path(policyKey), []byte(`{"metadata": {"generation": 2}, "spec": {}}`)))
		r := newStatusReplica(t, local)
		pass(soon)
		assert.Zero(t, storedStatus(t, local))

		r.seePolicy(2)
		r.publish()
		pass(soon)
		assert.EqualValues(t, 2, storedStatus(t, local).ObservedGeneration)
	})
}

func TestAForbiddenStatusIsWrittenOnceItIsAllowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		local := clusterWithPolicy(t)
		var allowed atomic.Bool
		local.BeforeWrite = func(kube.Request) error {
			if allowed.Load() {
				return nil
			}
			return &kube.StatusError{Code: http.StatusForbidden}
		}
		newStatusReplica(t, local)
		pass(time.Hour)
		allowed.Store(true)
		pass(longestRetry + soon)
		assert.True(t, meta.IsStatusConditionTrue(storedStatus(t, local).Conditions, v1alpha1.ConditionReady))
	})
}

func TestOnlyALocalDrainGetsAStatusAndGetsItAgainWhenItIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		local := &objecttest.Objects{}
		r := newStatusReplica(t, local)
		for round := range 2 {
			for cluster, name := range map[string]string{"a": "ours", "b": "theirs"} {
				require.NoError(t, local.Set(object.Drains.Path(kube.Key{Name: name}), []byte(`{"spec": {}}`)))
				r.SetDrain(cluster, kube.Key{Name: name}, &object.Drain{Name: name, Group: "b"})
			}
			r.publish()
			assert.Equal(t, round+1, writesOnceAtRest(t, local))
			body, err := local.Get(object.Drains.Path(kube.Key{Name: "ours"}))
			require.NoError(t, err)
			assert.Contains(t, string(body), `"phase":"Active"`)
		}
	})
}
