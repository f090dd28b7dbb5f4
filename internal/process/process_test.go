package process

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/store"
)

const (
	origin = "k.example.com."
	echo   = "echo." + origin
)

// The clusters' addresses. Nothing dials them, because the tests have `verify off`.
const addressA, addressB = "192.0.2.1", "192.0.2.2"

// world is one process, and two clusters that both have echo healthy.
type world struct {
	*Parts
	clusters objecttest.Clusters
	config   policy.Config
}

func newWorld() *world {
	w := &world{Parts: New(), clusters: objecttest.NewClusters("a", "b"), config: policy.Defaults()}
	w.connect = w.clusters.Connect
	w.config.LocalCluster = "a"
	w.config.LocalCredentials = kube.Credentials{File: "a"}
	w.config.Peers = []policy.Peer{{Name: "b", Credentials: kube.Credentials{File: "b"}}}
	w.config.Policy.Verify = policy.VerifyOff
	w.clusters.SetSite("a", echo, addressA, object.Passing)
	w.clusters.SetSite("b", echo, addressB, object.Passing)
	return w
}

// serverBlock is what one Corefile's block with both plugins holds.
type serverBlock struct {
	*Failover
	store *store.Store
	stop  context.CancelFunc
}

func (w *world) load(t *testing.T) serverBlock {
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	f := w.Failover(ctx, w.config, []string{origin}, "127.0.0.1:53")
	config := store.Config{Zone: zone.Config{Origin: origin}, Credentials: w.config.LocalCredentials, BlockZones: []string{origin}, Steer: true}
	config.ServedZones = w.config.ServedZones
	block := serverBlock{Failover: f, store: w.Zone(ctx, config, f.Results), stop: stop}
	<-block.Synced()
	<-block.store.Synced()
	synctest.Wait()
	return block
}

func (b serverBlock) transitions() []report.Transition {
	transitions, _ := b.history.Read()
	return transitions
}

type nowhere struct{}

func (nowhere) Locate() (zone.Location, bool) { return zone.Location{}, false }

func (b serverBlock) addressesAfter(d time.Duration) string {
	time.Sleep(d)
	synctest.Wait()
	var addresses []string
	for _, rr := range b.store.Zone.Lookup(echo, dns.TypeA, nowhere{}).Answer {
		addresses = append(addresses, dns.Field(rr, 1))
	}
	return strings.Join(addresses, " ")
}

func TestAFailoverReachesEveryConsumer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		record := objecttest.Record("a", echo, addressA)
		record.Key.Namespace = "apps"
		record.HasHealthCheck = false
		record.ZoneDomain, record.ActiveGroups = echo, []string{"a", "b"}
		w.clusters["a"].Records.Set(record.Key, record)
		published := &object.Record{Key: kube.Key{Namespace: "apps", Name: "authoritative"}, RootHost: echo, Authoritative: true}
		object.SetEndpoints(published, []object.Endpoint{{Name: echo, Type: "A", Targets: []string{addressA, addressB}}})
		w.clusters["a"].Records.Set(published.Key, published)
		block := w.load(t)
		assert.Equal(t, addressA+" "+addressB, block.addressesAfter(time.Hour))
		for _, write := range w.clusters["a"].Writes() {
			require.Contains(t, write.Path, "/leases/", "a steady server only renews its Lease")
		}

		w.clusters.SetSite("b", echo, addressB, object.Failing)
		assert.Equal(t, addressA, block.addressesAfter(0))
		require.Len(t, block.transitions(), 1)
		assert.Equal(t, []string{"a"}, block.transitions()[0].After)

		block.addressesAfter(time.Second)
		var paths []string
		for _, write := range w.clusters["a"].Writes() {
			paths = append(paths, write.Path)
		}
		assert.Contains(t, paths, "/api/v1/namespaces/apps/events")
		assert.Contains(t, paths, object.Records.Path(record.Key))
		assert.Empty(t, w.clusters["b"].Writes(), "nothing is written to a peer")
	})
}

func TestAReloadThatChangesNothingKeepsEverythingRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		old := w.load(t)
		watches := w.clusters["a"].Watches()
		reloaded := w.load(t)
		old.stop()

		assert.Same(t, old.Failover, reloaded.Failover)
		assert.Same(t, old.store, reloaded.store)
		w.clusters.SetSite("b", echo, addressB, object.Failing)
		assert.Equal(t, addressA, reloaded.addressesAfter(0))
		assert.Equal(t, watches, w.clusters["a"].Watches())
	})
}

func TestAReloadWithNewOptionsHandsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.config.Policy.Rise, w.config.Policy.HasRise = time.Minute, true
		old := w.load(t)
		require.Equal(t, addressA+" "+addressB, old.addressesAfter(time.Minute))
		w.clusters.SetSite("b", echo, addressB, object.Failing)
		require.Equal(t, addressA, old.addressesAfter(0))
		w.clusters.SetSite("b", echo, addressB, object.Passing)
		old.addressesAfter(40 * time.Second)
		watches, serial := w.clusters["a"].Watches(), old.store.Zone.SOA().Serial

		w.config.TTL++
		reloaded := w.load(t)
		require.NotSame(t, old.Failover, reloaded.Failover)
		old.stop()
		assert.Equal(t, addressA, reloaded.addressesAfter(20*time.Second-1))
		assert.Equal(t, addressA+" "+addressB, reloaded.addressesAfter(1), "rise runs on from before the reload")

		assert.Len(t, reloaded.transitions(), 2, "the history has the failure from before the reload")
		assert.Greater(t, reloaded.store.Zone.SOA().Serial, serial)
		assert.Equal(t, watches, w.clusters["a"].Watches())
		assert.Len(t, w.LatestResults(), 1)
	})
}

func TestAFailedReloadReleasesOnlyWhatItTook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		old := w.load(t)
		watches := w.clusters["a"].Watches()
		w.config.TTL++
		w.load(t).stop()

		w.clusters.SetSite("b", echo, addressB, object.Failing)
		assert.Equal(t, addressA, old.addressesAfter(0))
		assert.Equal(t, watches, w.clusters["a"].Watches())
		assert.Len(t, w.Zones(), 1)
	})
}

func TestAfterAShutdownTheLastAnswersStand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		block := w.load(t)
		block.stop()
		assert.Equal(t, addressA+" "+addressB, block.addressesAfter(time.Hour))
		assert.Zero(t, w.clusters["a"].Watches()+w.clusters["b"].Watches())
		assert.Empty(t, w.LatestResults())
		assert.Empty(t, w.Zones())
	})
}
