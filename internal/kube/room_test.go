package kube

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ledgerIn returns a watch's ledger whose objects each take one byte of a room.
func ledgerIn(room *Room, server string) *ledger {
	plenty := Allowance{Namespace: 1000, Cluster: 1000}
	l := newLedger(plenty, plenty)
	l.share = share{room: room, slotBytes: 1, tenant: tenant{plural: "things"}, newLevel: make(chan struct{}, 1)}
	l.moveTo(server)
	return l
}

func fill(l *ledger, namespace string, objects int) {
	for i := range objects {
		l.set(Key{namespace, fmt.Sprintf("%03d", i)}, int64(i), cost{1, 0})
	}
}

func admittedIn(l *ledger, namespace string) int {
	return l.ordinary.namespaces[namespace].admitted.Len()
}

func TestTheLargestNamespaceLosesItsNewestWhenTheRoomIsFull(t *testing.T) {
	room := NewRoom(100)
	local, peer := ledgerIn(room, "local"), ledgerIn(room, "peer")
	fill(local, "shop", 20)
	fill(peer, "shop", 20)
	assert.InDelta(t, 0.4, room.Use(), 0)

	fill(peer, "bulk", 200)
	assert.InDelta(t, 2.4, room.Use(), 0)
	assert.Equal(t, 60, admittedIn(peer, "bulk"))
	assert.Equal(t, "the things of namespace bulk are over its share of this server's memory, so bulk/060 and newer ones are ignored",
		peer.refusals("things"))
	assert.Empty(t, local.share.newLevel, "a watch that loses nothing is left alone")

	fill(local, "late", 10)
	assert.Equal(t, 50, local.admitted()+admittedIn(peer, "shop"), "the newest of all get room, because their namespace is small")
	require.Len(t, peer.share.newLevel, 1)
	peer.fitRoom()
	assert.Equal(t, 50, admittedIn(peer, "bulk"))

	local.moveTo("")
	require.Len(t, peer.share.newLevel, 1)
	peer.fitRoom()
	assert.Equal(t, 80, admittedIn(peer, "bulk"), "a watch that ends gives its room back")
}

func TestAReloadsSecondWatchTakesNoRoom(t *testing.T) {
	room := NewRoom(100)
	before, after := ledgerIn(room, "local"), ledgerIn(room, "local")
	fill(before, "shop", 80)
	fill(after, "shop", 80)
	before.moveTo("")
	assert.Equal(t, 80, after.admitted())
	assert.InDelta(t, 0.8, room.Use(), 0)
}

func TestWhatHasRoomDoesNotDependOnTheOrderOfArrival(t *testing.T) {
	const bytes = 40
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		room, newRoom := NewRoom(bytes), NewRoom(bytes)
		longRunning := []*ledger{ledgerIn(room, "a"), ledgerIn(room, "b")}
		for range 400 {
			l, namespace := longRunning[random.IntN(2)], random.IntN(3)
			key := Key{fmt.Sprint(namespace), fmt.Sprint(random.IntN(3 + 15*namespace))}
			if random.IntN(3) == 0 {
				l.remove(key)
			} else {
				l.set(key, random.Int64N(20), cost{1, 0})
			}
		}

		justStarted := []*ledger{ledgerIn(newRoom, "a"), ledgerIn(newRoom, "b")}
		for i, l := range longRunning {
			for _, e := range l.entries.Items() {
				justStarted[i].set(e.key, e.created, cost{1, 0})
			}
		}
		for i, l := range longRunning {
			// As its watch does.
			if len(l.share.newLevel) > 0 {
				l.fitRoom()
			}
			justStarted[i].fitRoom()
			require.Equal(t, admittedKeys(justStarted[i]), admittedKeys(l), "seed %d", seed)
		}
		require.LessOrEqual(t, longRunning[0].admitted()+longRunning[1].admitted(), bytes, "seed %d", seed)
	}
}
