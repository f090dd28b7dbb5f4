package kube

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func admittedKeys(l *ledger) (keys []Key) {
	for _, e := range l.entries.Items() {
		if l.admits(e.key) {
			keys = append(keys, e.key)
		}
	}
	return keys
}

func TestQuotaKeepsTheOldestOfEachClass(t *testing.T) {
	l := newLedger(Allowance{Namespace: 2, Cluster: 3}, Allowance{Namespace: 2 << 20, Cluster: 4 << 20})
	l.set(Key{"a", "newest"}, "", 9, cost{1, 0})
	l.set(Key{"a", "old"}, "", 1, cost{1, 0})
	l.set(Key{"a", "older"}, "", 0, cost{1, 0})
	l.set(Key{"a", "large"}, "", 5, cost{1, 2 << 20})
	l.set(Key{"a", "larger"}, "", 6, cost{1, 1 << 20})
	l.set(Key{"b", "only"}, "", 10, cost{1, 0})
	l.set(Key{"c", "late"}, "", 11, cost{1, 0})

	assert.Equal(t, []Key{{"a", "large"}, {"a", "old"}, {"a", "older"}, {"b", "only"}}, admittedKeys(l))
	assert.Equal(t, "the things of namespace a are over its quota of 2 objects, so a/newest and newer ones are ignored; "+
		"the things are over the cluster's quota of 3 objects, so c/late and newer ones are ignored; "+
		"the things of namespace a are over its quota of 2 MiB in large objects, so a/larger and newer ones are ignored",
		l.refusals("things"))

	for _, key := range []Key{{"a", "old"}, {"a", "large"}, {"c", "late"}} {
		l.remove(key)
	}
	assert.Equal(t, []Key{{"a", "larger"}, {"a", "newest"}, {"a", "older"}, {"b", "only"}}, admittedKeys(l))
	assert.Empty(t, l.refusals("things"))
}

func TestEveryReplicaRefusesTheSameObjects(t *testing.T) {
	ordinary, large := Allowance{Namespace: 4, Cluster: 9}, Allowance{Namespace: 100, Cluster: 220}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		longRunning := newLedger(ordinary, large)
		for range 300 {
			key := Key{fmt.Sprint(random.IntN(4)), fmt.Sprint(random.IntN(12))}
			if random.IntN(4) == 0 {
				longRunning.remove(key)
			} else {
				longRunning.set(key, "", random.Int64N(20), cost{1, max(0, random.IntN(120)-60)})
			}
		}

		justStarted := newLedger(ordinary, large)
		for _, e := range longRunning.entries.Items() {
			bytesIfLarge := 0
			if e.isLarge {
				bytesIfLarge = int(e.cost)
			}
			justStarted.set(e.key, "", e.created, cost{1, bytesIfLarge})
		}
		require.Equal(t, admittedKeys(justStarted), admittedKeys(longRunning), "seed %d", seed)
		require.Equal(t, justStarted.refusals("things"), longRunning.refusals("things"), "seed %d", seed)
		require.Len(t, admittedKeys(longRunning), longRunning.admitted())
		require.LessOrEqual(t, longRunning.large.cluster.used, large.Cluster)
	}
}

func TestOnlySoManyRefusedObjectsAreRemembered(t *testing.T) {
	l := newLedger(Allowance{Namespace: 5, Cluster: 10}, Allowance{})
	for i := range 3 * mostRefused {
		l.set(Key{"one", fmt.Sprint(i)}, "", int64(-i), cost{slots: 1})
		l.set(Key{fmt.Sprint(i), "each"}, "", int64(i), cost{slots: 1})
	}
	assert.LessOrEqual(t, l.entries.Len(), 2*mostRefused+10)
	assert.True(t, l.admits(Key{"one", fmt.Sprint(3*mostRefused - 1)}), "the oldest came last")
}
