package process

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/state"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/kube/kubetest"
)

func (w *storingWorld) passChecks() {
	w.checker.Set(addressA, checktest.Passes)
	w.checker.Set(addressB, checktest.Passes)
}

func TestALatchThatNoClusterHasSurvivesARestart(t *testing.T) {
	for name, down := range map[string][]string{"with the APIs": nil, "without them": {"a", "b"}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newStoringWorld(t)
				manual := &api.Policy{
					Key:  kube.Key{Name: "db"},
					Spec: policy.Spec{Hosts: policy.Hosts{echo}, Priority: []policy.Tier{{"a"}, {"b"}}, Manual: true},
				}
				w.clusters["a"].Policies.Set(manual.Key, manual)
				w.clusters["a"].RefuseWrites(errors.New("etcd is full"))
				block := w.load(t)
				assert.Equal(t, addressA, block.addressesAfter(0))
				w.clusters.SetSite("a", echo, addressA, api.Failing)
				assert.Equal(t, addressB, block.addressesAfter(0))
				w.clusters.SetSite("a", echo, addressA, api.Passing)

				w.kill(block, down...)
				w.passChecks()
				block = w.load(t)
				assert.Equal(t, addressB, block.addressesAfter(0))
				assert.Equal(t, addressB, block.addressesAfter(settled))
				assert.Equal(t, []string{"a"}, block.Results.Latest().Scope(echo).Decision.Latch.Out)
				assert.NotNil(t, block.Results.Latest().Scope(echo).Policy)
			})
		})
	}
}

func TestAStoredDrainStandsInWhereDrainsAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newStoringWorld(t)
		a := w.clusters["a"]
		a.Drains.Set(kube.Key{Name: "planned"}, &api.Drain{Name: "planned", Group: "b"})
		w.kill(w.load(t))
		w.passChecks()
		a.Drains = kubetest.Feed[*api.Drain]{}
		a.Drains.Refuse()

		block := w.load(t)
		assert.Equal(t, addressA, block.addressesAfter(0))
		local, _ := block.Results.Latest().Cluster("a")
		assert.True(t, local.InSight)
		assert.NotContains(t, local.Reads, api.DrainsKind)

		block.addressesAfter(mostBehind)
		age, _ := w.Keepers()[0].Age()
		assert.Less(t, age, mostBehind, "or else the whole file would be too old after %s", state.MaxAge)
	})
}

func TestAStartWithoutTheAPIDoesNotWaitForRulesThatWereNeverStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newStoringWorld(t)
		w.clusters["a"].Policies = kubetest.Feed[*api.Policy]{}
		w.clusters["a"].Policies.Refuse()
		w.kill(w.load(t), "a")

		started := time.Now()
		assert.Equal(t, bothAddresses, w.load(t).addressesAfter(0))
		assert.Less(t, time.Since(started), w.config.Grace)
	})
}
