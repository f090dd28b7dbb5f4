package kube

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ledgerIn returns a watch's ledger whose objects each take one byte of a room.
func ledgerIn(room *Room, server string) *ledger {
	plenty := Allowance{Namespace: 1000, Cluster: 1000}
	l := newLedger(plenty, plenty)
	l.joinRoom(room, "things", 1)
	l.moveTo(server)
	return l
}

func fill(l *ledger, namespace string, objects int) {
	for i := range objects {
		l.set(Key{namespace, fmt.Sprintf("%03d", i)}, "", int64(i), cost{1, 0})
	}
}

func admittedIn(l *ledger, namespace string) int {
	return l.ordinary.namespaces[namespace].admitted.Len()
}

func TestTheLargestNamespaceLosesItsNewestWhenTheRoomIsFull(t *testing.T) {
	room := NewRoom(100, 0)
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
	room := NewRoom(100, 0)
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
		room, newRoom := NewRoom(bytes, 0), NewRoom(bytes, 0)
		longRunning := []*ledger{ledgerIn(room, "a"), ledgerIn(room, "b")}
		for range 400 {
			l, namespace := longRunning[random.IntN(2)], random.IntN(3)
			key := Key{fmt.Sprint(namespace), fmt.Sprint(random.IntN(3 + 15*namespace))}
			if random.IntN(3) == 0 {
				l.remove(key)
			} else {
				l.set(key, "", random.Int64N(20), cost{1, 0})
			}
		}

		justStarted := []*ledger{ledgerIn(newRoom, "a"), ledgerIn(newRoom, "b")}
		for i, l := range longRunning {
			for _, e := range l.entries.Items() {
				justStarted[i].set(e.key, "", e.created, cost{1, 0})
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

func TestANewRecordOfAnOldHostIsNotTheOneThatIsRefused(t *testing.T) {
	for _, peerComesFirst := range []bool{false, true} {
		room := NewRoom(21, 0)
		local, peer := ledgerIn(room, "local"), ledgerIn(room, "peer")
		old := Key{"shop", "old"}
		steps := []func(){
			func() { local.set(old, "old.example.com.", -1, cost{1, 0}) },
			func() {
				fill(peer, "shop", 50)
				peer.set(old, "old.example.com.", 1000, cost{1, 0})
				peer.fitRoom()
			},
		}
		if peerComesFirst {
			steps[0], steps[1] = steps[1], steps[0]
		}
		steps[0]()
		steps[1]()
		if len(peer.share.newLevel) > 0 {
			peer.fitRoom()
		}
		assert.True(t, peer.admits(old), "the peer comes first: %t", peerComesFirst)
		assert.Equal(t, 20, peer.admitted())

		local.remove(old)
		peer.moveTo("")
		assert.Empty(t, room.ages.hosts)
		assert.Zero(t, room.Use())
	}
}

func TestManyEqualNamespacesFillTheRoomAndNoMore(t *testing.T) {
	const bytes = 7000
	for namespaces, each := range map[int]int{141: 50, 700: 26} {
		l := ledgerIn(NewRoom(bytes, 0), "local")
		l.ordinary.cluster.limit = 10 * bytes
		for i := range namespaces {
			fill(l, fmt.Sprint(i), each)
		}
		assert.LessOrEqual(t, l.admitted(), bytes)
		assert.Greater(t, l.admitted(), bytes-namespaces, "no namespace could have had one more")
	}
}

func TestHostsTakeRoomBesideTheirObjects(t *testing.T) {
	for objectsOfEach, admitted := range map[int]int{1: 50, 4: 80} {
		l := ledgerIn(NewRoom(100, 1), "local")
		for i := range 200 {
			l.set(Key{"bulk", fmt.Sprint(i)}, fmt.Sprint("host-", i/objectsOfEach), int64(i), cost{1, 0})
		}
		assert.Equal(t, admitted, l.admitted())
	}
}

func TestLargeObjectsTakeRoomToo(t *testing.T) {
	room := NewRoom(500, 0)
	l := ledgerIn(room, "local")
	fill(l, "shop", 100)
	for i := range 20 {
		l.set(Key{"bulk", fmt.Sprint(i)}, "", int64(i), cost{1, 100})
	}
	assert.Equal(t, 100, admittedIn(l, "shop"))
	assert.Equal(t, 4, l.large.cluster.admitted.Len())
	assert.InDelta(t, 2.2, room.Use(), 0, "what is past the namespace's own quota is not asked for")
}

func TestAWatchGivesUpObjectsForAnotherAndGetsThemBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room, resource := NewRoom(100, 0), *things
		resource.Quota = &Quota[*thing]{BytesIfLarge: func(*thing) int { return 0 }, SlotBytes: 1, Ordinary: Allowance{1000, 1000}}
		watch := func(ctx context.Context, namespace string, objects int) *atomic.Int64 {
			items := make([]string, objects)
			for i := range items {
				items[i] = fmt.Sprintf(`{"metadata":{"namespace":%q,"name":"%03d"},"size":1}`, namespace, i)
			}
			api := newFakeAPI(t)
			api.list.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"items":[%s],"metadata":{"resourceVersion":"10"}}`, strings.Join(items, ","))
			})))
			client := newClient(ctx, api.credentials(t), api.listener.dial)
			client.room = room
			held := new(atomic.Int64)
			NewFeed(ctx, client, &resource, Selection{}).Subscribe(ctx, func(update Update[*thing]) {
				for _, change := range update.Changes {
					if change.Object == nil {
						held.Add(-1)
					} else {
						held.Add(1)
					}
				}
			})
			return held
		}
		large := watch(t.Context(), "large", 90)
		time.Sleep(5 * time.Second)
		require.EqualValues(t, 90, large.Load())

		ctx, stop := context.WithCancel(t.Context())
		small := watch(ctx, "small", 40)
		time.Sleep(5 * time.Second)
		assert.EqualValues(t, 60, large.Load())
		assert.EqualValues(t, 40, small.Load())

		stop()
		time.Sleep(relistInterval + 2*time.Second)
		assert.EqualValues(t, 90, large.Load())
	})
}
