package process

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

const (
	bothAddresses = addressA + " " + addressB
	// mostBehind is how far the file may lag.
	mostBehind = 10 * time.Second
	// settled is enough for a verdict of the checks, or for a run of passes.
	settled = 30 * time.Second
)

// storingWorld is a world with `state`, and with direct checks that send nothing.
type storingWorld struct {
	*world
	checker *checktest.Checker
}

func newStoringWorld(t *testing.T) *storingWorld {
	w := &storingWorld{world: newWorld()}
	w.config.StateDirectory = t.TempDir()
	w.config.ServedZones = []string{origin}
	w.config.Policy.Verify = policy.VerifyAlways
	w.newProcess()
	w.checker.Set(addressA, checktest.Passes)
	w.checker.Set(addressB, checktest.Passes)
	return w
}

func (w *storingWorld) newProcess() {
	checker := checktest.New()
	w.checker = checker
	w.Parts = New()
	w.connect = w.clusters.Connect
	w.newChecker = func(context.Context) engine.Checker { return checker }
}

// kill ends a server once its file is current. The next one finds the named clusters empty, and failing.
func (w *storingWorld) kill(block serverBlock, down ...string) {
	block.addressesAfter(mostBehind)
	block.stop()
	synctest.Wait()
	for _, name := range down {
		w.clusters[name] = objecttest.NewCluster()
		w.clusters[name].Fail("refused")
	}
	w.newProcess()
}

func TestAStartWithoutTheAPIGoesOnFailingOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newStoringWorld(t)
		const gone = "gone." + origin
		w.clusters.SetSite("a", gone, addressA, object.Passing)
		w.kill(w.load(t), "a")

		started := time.Now()
		block := w.load(t)
		assert.Less(t, time.Since(started), w.config.Grace, "though no check has a verdict")
		assert.Equal(t, bothAddresses, block.addressesAfter(0))
		assert.Equal(t, map[string]bool{"a": true, "b": false}, w.Keepers()[0].InUse())
		assert.Equal(t, policy.VerifyAlways, block.Results.Latest().Policy.Verify)

		w.passChecks()
		block.addressesAfter(0)
		w.checker.Set(addressA, checktest.Unreachable)
		assert.Equal(t, addressB, block.addressesAfter(settled))
		w.checker.Set(addressA, checktest.Passes)
		assert.Equal(t, bothAddresses, block.addressesAfter(settled))
		w.clusters.SetSite("b", echo, addressB, object.Failing)
		assert.Equal(t, addressA, block.addressesAfter(0), "a peer from a file counts as usual")

		require.NotNil(t, block.Results.Latest().Host(gone))
		w.clusters.SetSite("a", echo, addressA, object.Passing)
		w.clusters["a"].Recover()
		assert.Equal(t, addressA, block.addressesAfter(policy.StandingTime))
		assert.Nil(t, block.Results.Latest().Host(gone), "it was deleted meanwhile")
		assert.Equal(t, map[string]bool{"a": false, "b": false}, w.Keepers()[0].InUse())
	})
}

func TestAnAPIThatFailsForAMomentGivesNoAnswerFromStoredState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newStoringWorld(t)
		w.kill(w.load(t), "a")
		w.checker.Set(addressA, checktest.Passes)
		w.clusters.SetSite("a", echo, addressA, object.Failing)
		time.AfterFunc(time.Second, w.clusters["a"].Recover)
		assert.Equal(t, addressB, w.load(t).addressesAfter(0))
	})
}

func TestAStandbyFromASecretIsCheckedAtItsStoredAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newStoringWorld(t)
		w.config.Peers = nil
		w.config.PeerSecrets = kube.Selection{Namespaces: []string{"dns"}}
		w.config.Policy.Priority = []object.Tier{{"a"}, {"b"}}
		secret := kube.Key{Namespace: "dns", Name: "b"}
		w.clusters["a"].Secrets.Set(secret, &object.Secret{Kubeconfig: []byte("token")})
		w.kill(w.load(t), "a", "b")
		// A second restart in the same outage has to find all of it again.
		w.kill(w.load(t))

		block := w.load(t)
		assert.Equal(t, addressA, block.addressesAfter(0))
		assert.Empty(t, w.clusters["b"].Kubeconfig())
		w.checker.Set(addressA, checktest.Hangs)
		w.checker.Set(addressB, checktest.Passes)
		assert.Equal(t, addressB, block.addressesAfter(settled))

		w.clusters["a"].Secrets.Set(secret, &object.Secret{Kubeconfig: []byte("token")})
		w.clusters["a"].Recover()
		synctest.Wait()
		assert.Equal(t, "token", w.clusters["b"].Kubeconfig())
	})
}

func TestAnApplicationThatHangsStaysOutAcrossARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newStoringWorld(t)
		w.checker.Set(addressA, checktest.Hangs)
		block := w.load(t)
		require.Equal(t, addressB, block.addressesAfter(settled))
		w.kill(block, "a")

		block = w.load(t)
		assert.Equal(t, addressB, block.addressesAfter(0))
		w.checker.Set(addressA, checktest.Passes)
		assert.Equal(t, bothAddresses, block.addressesAfter(settled))
	})
}

func TestTheLastSetStandsAcrossARestartWithNothingHealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newStoringWorld(t)
		block := w.load(t)
		w.clusters.SetSite("a", echo, addressA, object.Failing)
		require.Equal(t, addressB, block.addressesAfter(0))
		w.clusters.SetSite("b", echo, addressB, object.Failing)
		w.kill(block, "a", "b")
		assert.Equal(t, []string{"b"}, w.load(t).Results.Latest().Scope(echo).Decision.Active)
	})
}

func TestAReloadWhileStoredStateIsInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newStoringWorld(t)
		w.kill(w.load(t), "a", "b")
		old := w.load(t)
		old.addressesAfter(time.Minute)

		w.config.TTL++
		reloaded := w.load(t)
		old.stop()
		assert.Equal(t, bothAddresses, reloaded.addressesAfter(time.Minute))
	})
}

func TestAHostsOwnerIsRememberedAcrossARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newStoringWorld(t)
		const host = "shop." + origin
		source := objecttest.Record("a", host, addressA)
		source.Key.Namespace = "team"
		authoritative := objecttest.Record("a", host, addressA)
		authoritative.Key = kube.Key{Namespace: "team", Name: "authoritative"}
		authoritative.Authoritative, authoritative.Delegated, authoritative.Zone = true, false, origin
		w.clusters["a"].Records.Set(source.Key, source)
		w.clusters["a"].Records.Set(authoritative.Key, authoritative)
		block := w.load(t)
		w.clusters["a"].Records.Set(authoritative.Key, nil)
		w.kill(block)

		assert.Equal(t, []string{"team"}, w.load(t).Results.Latest().Host(host).OwnerNamespaces)
	})
}
