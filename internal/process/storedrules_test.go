package process

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/internal/publish/snapshot"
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
				manual := &object.Policy{
					Key: kube.Key{Name: "db"},
					Spec: object.PolicySpec{
						Hosts: object.Hosts{echo}, Priority: []object.Tier{{"a"}, {"b"}},
						Failback: v1alpha1.FailbackManual, Failover: v1alpha1.FailoverAutomatic,
					},
				}
				w.clusters["a"].Policies.Set(manual.Key, manual)
				w.clusters["a"].RefuseWrites(errors.New("etcd is full"))
				block := w.load(t)
				assert.Equal(t, addressA, block.addressesAfter(0))
				w.clusters.SetSite("a", echo, addressA, object.Failing)
				assert.Equal(t, addressB, block.addressesAfter(0))
				w.clusters.SetSite("a", echo, addressA, object.Passing)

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
		a.Drains.Set(kube.Key{Name: "planned"}, &object.Drain{Name: "planned", Group: "b"})
		w.kill(w.load(t))
		w.passChecks()
		a.Drains = objecttest.Feed[*object.Drain]{}
		a.Drains.Refuse()

		block := w.load(t)
		assert.Equal(t, addressA, block.addressesAfter(0))
		local, _ := block.Results.Latest().Cluster("a")
		assert.True(t, local.InSight)
		assert.NotContains(t, local.Reads, object.DrainsKind)

		block.addressesAfter(mostBehind)
		age, _ := w.Keepers()[0].Age()
		assert.Less(t, age, mostBehind, "or else the whole file would be too old after %s", snapshot.MaxAge)
	})
}

func TestAStartWithoutTheAPIDoesNotWaitForRulesThatWereNeverStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newStoringWorld(t)
		w.clusters["a"].Policies = objecttest.Feed[*object.Policy]{}
		w.clusters["a"].Policies.Refuse()
		w.kill(w.load(t), "a")

		started := time.Now()
		assert.Equal(t, bothAddresses, w.load(t).addressesAfter(0))
		assert.Less(t, time.Since(started), w.config.Grace)
	})
}
