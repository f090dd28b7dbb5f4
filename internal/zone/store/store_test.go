package store_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/store"
	"example.com/coredns-activegroups/internal/zone/store/storetest"
)

const (
	origin = storetest.Origin
	echo   = "echo." + origin
	inA    = storetest.AddressA
	inB    = storetest.AddressB
)

type unlocated struct{}

func (unlocated) Locate() (zone.Location, bool) { return zone.Location{}, false }

func addressesIn(records iter.Seq[dns.RR]) []string {
	var addresses []string
	for rr := range records {
		if a, isAddress := rr.(*dns.A); isAddress {
			addresses = append(addresses, a.A.String())
		}
	}
	slices.Sort(addresses)
	return addresses
}

// answer waits until the store is idle, and returns the addresses of a name.
func answer(s *store.Store, name string) []string {
	synctest.Wait()
	return addressesIn(slices.Values(s.Zone.Lookup(name, dns.TypeA, unlocated{}).Answer))
}

// serial waits until the store is idle, and asks for its SOA as a secondary does.
func receives(c <-chan struct{}) bool {
	synctest.Wait()
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func syncedServer() *storetest.Server {
	server := storetest.NewServer()
	server.Cluster.Recover()
	return server
}

func TestNotReadyBeforeTheRecordsHaveSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := storetest.NewServer()
		s := server.Start(t.Context(), store.Config{Steer: true})
		server.Decide(object.Passing, echo)
		assert.False(t, s.Ready())
		assert.False(t, receives(s.Synced()))
		assert.Equal(t, "zone k.example.com.: still syncing", s.Waiting())

		server.Cluster.Fail("forbidden")
		assert.False(t, receives(s.Synced()))
		assert.Equal(t, "zone k.example.com.: forbidden", s.Waiting())

		server.Cluster.Recover()
		assert.True(t, receives(s.Synced()))
		assert.True(t, s.Ready())
		assert.Equal(t, []string{inA, inB}, answer(s, echo))
	})
}

func TestOnlyASteeredZoneWaitsForTheFirstDecision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := syncedServer()
		server.SetRecord(origin, echo, storetest.A(echo, inA, inB))
		steered := server.Start(t.Context(), store.Config{Steer: true})
		unsteered := server.Start(t.Context(), store.Config{})
		assert.True(t, unsteered.Ready())
		assert.False(t, steered.Ready())
		assert.Empty(t, answer(steered, echo))

		server.Decide(object.Failing, echo)
		assert.True(t, steered.Ready())
		assert.Equal(t, []string{inA}, answer(steered, echo))
	})
}

func TestTheZoneFollowsRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := syncedServer()
		s := server.Start(t.Context(), store.Config{})
		changes := s.Changes(t.Context())

		server.SetRecord(origin, echo, storetest.A(echo, inA))
		assert.Equal(t, []string{inA}, answer(s, echo))
		assert.True(t, receives(changes))

		server.SetRecord(origin, echo, storetest.A(echo, inA))
		assert.False(t, receives(changes), "the same record again")

		server.Cluster.Fail("unreachable")
		server.SetRecord(origin, echo, storetest.A(echo, inB))
		assert.Equal(t, []string{inA}, answer(s, echo), "a failing watch keeps the last state")
		assert.True(t, s.Ready())
		server.Cluster.Recover()
		assert.Equal(t, []string{inB}, answer(s, echo))
		assert.True(t, receives(changes))

		server.SetRecord("example.net.", echo, storetest.A(echo, inB))
		assert.Empty(t, answer(s, echo), "labelled for another zone")

		server.SetRecord(origin, echo, storetest.A(echo, inA))
		assert.Equal(t, []string{inA}, answer(s, echo))
		server.Cluster.Records.Set(kube.Key{Name: echo}, nil)
		assert.Empty(t, answer(s, echo))
		assert.Empty(t, addressesIn(s.Zone.Snapshot().Records()))
	})
}

func TestADenialIsCachedNoLongerThanTheObjectiveAllows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := syncedServer()
		s := server.Start(t.Context(), store.Config{Steer: true})
		deniedFor := func() uint32 { return s.Zone.Lookup("missing."+origin, dns.TypeA, nil).Ns[0].Header().Ttl }
		server.Decide(object.Passing, echo)
		assert.EqualValues(t, 9, deniedFor())
		server.Govern("elsewhere.example.net.", "5s")
		assert.EqualValues(t, 9, deniedFor())
		server.Govern(echo, "10s")
		assert.EqualValues(t, 3, deniedFor())
		assert.EqualValues(t, 60, s.Zone.SOA().Hdr.Ttl, "the SOA itself is as Kuadrant's plugin has it")
	})
}

func TestTheZoneFollowsDecisions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := syncedServer()
		s := server.Start(t.Context(), store.Config{Steer: true})
		server.Decide(object.Passing, echo)
		assert.Equal(t, []string{inA, inB}, answer(s, echo))

		server.Decide(object.Failing, echo)
		assert.Equal(t, []string{inA}, answer(s, echo))
		server.Decide(object.Passing, echo)
		assert.Equal(t, []string{inA, inB}, answer(s, echo))

		server.Remove(echo)
		assert.Empty(t, answer(s, echo))
		assert.Zero(t, s.Zone.Stats().Hosts)
	})
}

func TestWithSteeringOffANewSetIsStillAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := syncedServer()
		server.SetRecord(origin, echo, storetest.A(echo, inA, inB))
		s := server.Start(t.Context(), store.Config{})
		server.Decide(object.Passing, echo)
		changes := s.Changes(t.Context())

		server.Decide(object.Passing, echo)
		server.Decide(object.Failing, "echo.example.net.")
		assert.False(t, receives(changes), "no set in the zone has moved")

		server.Decide(object.Failing, echo)
		assert.True(t, receives(changes))
		assert.Equal(t, []string{inA, inB}, answer(s, echo))
	})
}

func TestAHostBelongsToTheClosestOfNestedZones(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const nested = "apps." + origin
		const nestedEcho = "echo." + nested
		server := syncedServer()
		config := store.Config{BlockZones: []string{origin, nested}, Steer: true}
		outer := server.Start(t.Context(), config)
		config.Zone.Origin = nested
		inner := server.Start(t.Context(), config)

		server.Decide(object.Passing, echo, nestedEcho)
		assert.Equal(t, []string{inA, inB}, answer(outer, echo))
		assert.Equal(t, []string{inA, inB}, answer(inner, nestedEcho))
		assert.Empty(t, answer(outer, nestedEcho))
		assert.Equal(t, 1, inner.Zone.Stats().Hosts)
	})
}

func TestTheLastStateIsKeptAfterShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		server := syncedServer()
		s := server.Start(ctx, store.Config{Steer: true})
		server.Decide(object.Passing, echo)
		stop()
		synctest.Wait()
		assert.Zero(t, server.Cluster.Watches())

		server.Decide(object.Failing, echo)
		server.SetRecord(origin, "new."+origin, storetest.A("new."+origin, inA))
		assert.True(t, s.Ready())
		assert.Equal(t, []string{inA, inB}, answer(s, echo))
		assert.Empty(t, answer(s, "new."+origin))
	})
}

func TestATransferDuringRebuildsHasOneVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const names, rebuilds = 20, 200
		server := syncedServer()
		// Each version gives all the names one address, which no other version has.
		write := func(version int) {
			var endpoints []object.Endpoint
			for i := range names {
				endpoints = append(endpoints, storetest.A(fmt.Sprintf("n%d.%s", i, echo), fmt.Sprint("192.0.2.", version)))
			}
			server.SetRecord(origin, echo, endpoints...)
		}
		write(0)
		s := server.Start(t.Context(), store.Config{})

		var mu sync.Mutex
		versions := map[string]bool{}
		transfer := func() {
			addresses := addressesIn(s.Zone.Snapshot().Records())
			if !assert.Len(t, addresses, names) {
				return
			}
			assert.Equal(t, addresses[0], addresses[names-1], "records of two versions")
			mu.Lock()
			defer mu.Unlock()
			versions[addresses[0]] = true
		}
		for version := 1; version <= rebuilds; version++ {
			write(version)
			go transfer()
			go transfer()
			synctest.Wait()
			transfer()
		}
		assert.GreaterOrEqual(t, len(versions), rebuilds)
	})
}

func TestAStalledTransferHoldsUpNoRebuild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := syncedServer()
		s := server.Start(t.Context(), store.Config{Steer: true})
		hosts := []string{"a." + origin, "z." + origin}
		server.Decide(object.Passing, hosts...)

		resume := make(chan struct{})
		var transferred []dns.RR
		go func() {
			for rr := range s.Zone.Snapshot().Records() {
				<-resume
				transferred = append(transferred, rr)
			}
		}()
		synctest.Wait()
		server.Decide(object.Failing, hosts...)
		require.Equal(t, []string{inA}, answer(s, hosts[1]))

		close(resume)
		synctest.Wait()
		assert.Equal(t, []string{inA, inA, inB, inB}, addressesIn(slices.Values(transferred)), "the zone as it was")
	})
}
