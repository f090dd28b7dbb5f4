package kuadrant

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coredns/coredns/plugin/test"
	"github.com/coredns/coredns/plugin/transfer"
	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/object"
)

func TestTransfersWaitForASlotAndOneClientCannotTakeAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := newTransferSlots()
		first, endFirst := context.WithCancel(t.Context())
		defer endFirst()
		for range maxRunningPerClient {
			require.NoError(t, slots.acquire(first, "192.0.2.100"))
		}
		require.ErrorIs(t, slots.acquire(first, "192.0.2.100"), errTooManyTransfers)
		for i := range maxRunningTransfers - maxRunningPerClient {
			require.NoError(t, slots.acquire(t.Context(), fmt.Sprint("192.0.2.", i)))
		}

		started := time.Now()
		time.AfterFunc(time.Second, endFirst)
		require.NoError(t, slots.acquire(t.Context(), "192.0.2.200"))
		assert.Equal(t, time.Second, time.Since(started))
	})
}

func TestAFullQueueOfTransfersRefusesAtOnce(t *testing.T) {
	slots := newTransferSlots()
	for i := range maxAdmittedTransfers {
		address := fmt.Sprint("192.0.2.", i/maxAdmittedPerClient)
		_, err := slots.admit(address)
		require.NoError(t, err)
		if i == maxAdmittedPerClient-1 {
			require.ErrorContains(t, slots.acquire(t.Context(), address), "has 64 of 64")
		}
	}
	require.ErrorContains(t, slots.acquire(t.Context(), "192.0.2.200"), "has 0 of 256")
}

func TestAnAbandonedTransferStopsAndFreesItsSlot(t *testing.T) {
	xfr := newTransferPlugin(t, "transfer "+testZone+" {\nto *\n}")
	synctest.Test(t, func(t *testing.T) {
		h, server := newSteeredHandler(t)
		var hosts []string
		for i := range 5000 {
			hosts = append(hosts, fmt.Sprintf("host-%d.%s", i, testZone))
		}
		server.Decide(object.Passing, hosts...)
		xfr.Transferers = []transfer.Transferer{h}
		limiter := &transferLimiter{next: xfr, slots: newTransferSlots()}

		client := &hungUpClient{test.ResponseWriter{TCP: true}}
		_, err := limiter.ServeDNS(t.Context(), client, new(dns.Msg).SetAxfr(testZone))
		require.ErrorIs(t, err, errHungUp)
		time.Sleep(2 * chunkPause)
		synctest.Wait()
		assert.Empty(t, h.pacer.turn, "the rest of the zone is not read")
		assert.Empty(t, limiter.slots.running)
		assert.Empty(t, limiter.slots.clients)
	})
}
