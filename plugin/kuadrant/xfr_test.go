package kuadrant

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin/test"
	"github.com/coredns/coredns/plugin/transfer"
	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/steering"
	"example.com/coredns-activegroups/internal/zone/store"
	"example.com/coredns-activegroups/internal/zone/store/storetest"
)

const (
	testZone = storetest.Origin
	echo     = "echo." + testZone
)

// answersEveryTXT is the part of a decider that a transfer uses.
type answersEveryTXT struct{ steering.Decider }

func (answersEveryTXT) TXT(scope *result.Scope) *dns.TXT { return result.TXTOf(scope, 10) }

// newSteeredHandler returns a handler whose zone is ready after the server's first decision.
func newSteeredHandler(t *testing.T) (*handler, *storetest.Server) {
	t.Helper()
	server := storetest.NewServer()
	server.Cluster.Recover()
	s := server.Start(t.Context(), store.Config{Steer: true})
	return &handler{block: &block{stores: []*store.Store{s}, decider: answersEveryTXT{}, pacer: newPacer()}}, server
}

// manyHosts returns so many hosts that a transfer of them takes several messages.
func manyHosts() []string {
	hosts := make([]string, 1000)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("host-%d.%s", i, testZone)
	}
	return hosts
}

func startTransfer(t *testing.T, h *handler, serial uint32) <-chan []dns.RR {
	t.Helper()
	chunks, err := h.Transfer(testZone, serial)
	require.NoError(t, err)
	return chunks
}

func readAll(chunks <-chan []dns.RR) []dns.RR {
	var records []dns.RR
	for chunk := range chunks {
		records = append(records, chunk...)
	}
	return records
}

func lines(records []dns.RR) []string {
	var all []string
	for _, rr := range records {
		all = append(all, strings.Join(strings.Fields(rr.String()), " "))
	}
	return all
}

func TestOnlyAReadyZoneOfOursIsTransferred(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, _ := newSteeredHandler(t)
		for _, other := range []string{"example.net.", echo} {
			_, err := h.Transfer(other, 0)
			require.ErrorIs(t, err, transfer.ErrNotAuthoritative)
		}
		_, err := h.Transfer(testZone, 0)
		assert.EqualError(t, err, "zone k.example.com. has not synced yet")
	})
}

func TestATransferHasTheAnswersAndTheTXTBetweenTwoSOAs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, server := newSteeredHandler(t)
		const txtName = object.ActiveGroupsPrefix + echo
		server.SetRecord(testZone, txtName, object.Endpoint{Name: txtName, Type: "TXT", TTL: 60, Targets: []string{"stale"}})
		server.Decide(object.Failing, echo, "echo.example.net.")

		records := readAll(startTransfer(t, h, 0))
		last := len(records) - 1
		assert.Equal(t, h.SOA(testZone), records[0])
		assert.Equal(t, records[0], records[last])
		assert.ElementsMatch(t, []string{
			"k.example.com. 60 IN NS ns1.k.example.com.",
			"echo.k.example.com. 9 IN A 192.0.2.1", // the default objective caps the TTL
			`kuadrant-active-groups.echo.k.example.com. 10 IN TXT "version=1;groups=a"`,
		}, lines(records[1:last]))
	})
}

func TestAnIXFRGetsTheWholeZoneOnlyIfItIsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, server := newSteeredHandler(t)
		server.Decide(object.Passing, echo)
		whole := readAll(startTransfer(t, h, 0))
		serial := whole[0].(*dns.SOA).Serial

		// Serials wrap, so one that is more than half the range ahead is behind.
		for _, behind := range []uint32{serial - 1, serial + 1<<31 + 1} {
			assert.Equal(t, whole, readAll(startTransfer(t, h, behind)))
		}
		// With the turn taken, nothing can read the zone's records.
		h.pacer.startTurn()
		for _, upToDate := range []uint32{serial, serial + 1} {
			assert.Equal(t, whole[:1], readAll(startTransfer(t, h, upToDate)))
		}
	})
}

func TestAStalledClientHoldsUpNothingAndGetsTheZoneOfItsSOA(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, server := newSteeredHandler(t)
		hosts := manyHosts()
		server.Decide(object.Passing, hosts...)
		before := readAll(startTransfer(t, h, 0))
		require.Len(t, before, 3*len(hosts)+3)

		stalled := startTransfer(t, h, 0)
		firstChunk := <-stalled
		server.Decide(object.Failing, hosts...)
		time.Sleep(zone.UntilNextSerial())
		after := readAll(startTransfer(t, h, 0))
		assert.Len(t, after, 2*len(hosts)+3)
		assert.Greater(t, after[0].(*dns.SOA).Serial, before[0].(*dns.SOA).Serial)

		assert.Equal(t, lines(before), lines(slices.Concat(firstChunk, readAll(stalled))))
	})
}

func TestTransfersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const transfers, chunksEach = 8, 5
		records := slices.Repeat([]dns.RR{test.A("example.com. 60 IN A 192.0.2.1")}, chunksEach*chunkSize)
		p := newPacer()
		started := time.Now()
		var wg sync.WaitGroup
		for range transfers {
			wg.Go(func() { assert.Len(t, readAll(p.stream(slices.Values(records), nil)), len(records)) })
		}
		wg.Wait()
		assert.Equal(t, (transfers*chunksEach-1)*chunkPause, time.Since(started), "one pause between any two chunks")
	})
}

func newTransferPlugin(t *testing.T, stanzas string) *transfer.Transfer {
	t.Helper()
	controller := caddy.NewTestController("dns", stanzas)
	setupTransfer, err := caddy.DirectiveAction("dns", "transfer")
	require.NoError(t, err)
	require.NoError(t, setupTransfer(controller))
	return dnsserver.GetConfig(controller).Plugin[0](nil).(*transfer.Transfer)
}

var errHungUp = errors.New("the client hung up")

type hungUpClient struct{ test.ResponseWriter }

func (*hungUpClient) WriteMsg(*dns.Msg) error { return errHungUp }

// synctest fails a test that leaves a goroutine blocked.
func TestAClientThatHangsUpLeavesNoGoroutine(t *testing.T) {
	xfr := newTransferPlugin(t, "transfer "+testZone+" {\nto *\n}")
	synctest.Test(t, func(t *testing.T) {
		h, server := newSteeredHandler(t)
		server.Decide(object.Passing, manyHosts()...)
		xfr.Transferers = []transfer.Transferer{h}

		client := &hungUpClient{test.ResponseWriter{TCP: true}}
		_, err := xfr.ServeDNS(t.Context(), client, new(dns.Msg).SetAxfr(testZone))
		require.ErrorIs(t, err, errHungUp)
		time.Sleep(time.Second)
		assert.Empty(t, h.pacer.turn)
	})
}
