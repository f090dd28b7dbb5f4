package process

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging/logtest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/internal/view/report"
)

// These tests are of the real loops and their wiring. What a fleet decides is tested in test/sim.

// fleet is name servers in clusters a and b, each a process of its own. a is the primary, and every probe stays true.
type fleet struct {
	t        *testing.T
	clusters objecttest.Clusters
	config   policy.Config
}

// nameServer is one process.
type nameServer struct {
	*Failover
	checker *checktest.Checker
	stop    context.CancelFunc
}

// inBothModes runs a test with the default stanza, and with `within 5s`.
func inBothModes(t *testing.T, test func(t *testing.T, f *fleet)) {
	for name, within := range map[string]time.Duration{"default": 0, "within": 5 * time.Second} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newFleet(t, within)) })
		})
	}
}

func newFleet(t *testing.T, within time.Duration) *fleet {
	f := &fleet{t: t, clusters: objecttest.NewClusters("a", "b"), config: policy.Defaults()}
	f.config.Policy.Within = within
	f.config.Policy.Priority = []object.Tier{{"a"}, {"b"}}
	f.clusters.SetSite("a", echo, addressA, object.Passing)
	f.clusters.SetSite("b", echo, addressB, object.Passing)
	return f
}

func (f *fleet) pace() policy.Pace { return f.config.Policy.Objective().Pace }

// start starts a server in a cluster. primary is how its attempts at the primary end.
func (f *fleet) start(cluster, name string, primary checktest.Behaviour) nameServer {
	checker := checktest.New()
	checker.Set(addressA, primary)
	checker.Set(addressB, checktest.Passes)
	parts := New()
	parts.connect = f.clusters.Connect
	parts.newChecker = func(context.Context) engine.Checker { return checker }

	config := f.config
	peer := map[string]string{"a": "b", "b": "a"}[cluster]
	config.LocalCluster, config.LocalCredentials = cluster, kube.Credentials{File: cluster}
	config.Peers = []policy.Peer{{Name: peer, Credentials: kube.Credentials{File: peer}}}
	ctx, stop := context.WithCancel(f.t.Context())
	f.t.Cleanup(stop)
	s := nameServer{Failover: parts.Failover(ctx, config, []string{origin}, name), checker: checker, stop: stop}
	<-s.Synced()
	return s
}

// activeAfter returns each server's active group once d has passed.
func activeAfter(d time.Duration, servers ...nameServer) string {
	time.Sleep(d)
	synctest.Wait()
	var sets []string
	for _, s := range servers {
		sets = append(sets, s.Results.Latest().Scope(echo).Decision.Active...)
	}
	return strings.Join(sets, " ")
}

const (
	// soon is enough for a verdict to be published.
	soon = policy.PublishTime
	long = 2 * time.Minute
)

func TestEveryServerFollowsTheHomeClustersVerdict(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fleet) {
		home, other := f.start("a", "ns1", checktest.Passes), f.start("b", "ns2", checktest.Passes)
		assert.Equal(t, "a a", activeAfter(long, home, other))

		home.checker.Set(addressA, checktest.Hangs)
		assert.Equal(t, "b b", activeAfter(f.pace().Detection()+soon, home, other))
		assert.Equal(t, "direct check of 192.0.2.1 got no reply", other.Results.Latest().Scope(echo).Decision.Groups[0].Reason)
		assert.Equal(t, "b b", activeAfter(long, home, other))
		home.checker.Set(addressA, checktest.Passes)
		assert.Equal(t, "b b", activeAfter(f.config.Policy.Run(0)-1, home, other))
		assert.Equal(t, "a a", activeAfter(f.pace().Interval+f.pace().Settling()+soon, home, other))
	})
}

func TestWhatIsNotActedOnIsReportedByAPeer(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fleet) {
		home, other := f.start("a", "ns1", checktest.Passes), f.start("b", "ns2", checktest.Passes)
		activeAfter(long)
		// With no other site to go to, the primary stays.
		home.checker.Set(addressB, checktest.Hangs)
		other.checker.Set(addressB, checktest.Hangs)
		activeAfter(long)
		other.checker.Set(addressA, checktest.Unreachable)
		assert.Equal(t, "a a", activeAfter(long, home, other))
		problems := slices.Collect(other.Results.Latest().Problems())
		require.Len(t, problems, 1)
		assert.Equal(t, result.OnlyFromOutside, problems[0].Kind)

		home.checker.Set(addressA, checktest.TurnsAway)
		other.checker.Set(addressA, checktest.TurnsAway)
		assert.Equal(t, "a a", activeAfter(long, home, other))
		worst := report.BoundOf(other.Results.Latest(), other.Results.Latest().Host(echo), report.Serving{Steered: true})
		assert.Contains(t, worst.Unbounded, "returned 429", "every server knows that a hang would go unnoticed")
	})
}

func TestAServerWhoseLeaseIsRefusedSaysSoOnceAndStillActs(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fleet) {
		logged := logtest.Capture(t)
		f.clusters["a"].RefuseWrites(&kube.StatusError{Code: http.StatusForbidden})
		home, other := f.start("a", "ns1", checktest.Passes), f.start("b", "ns2", checktest.Passes)
		activeAfter(soon)
		home.checker.Set(addressA, checktest.Hangs)
		assert.Equal(t, "b a", activeAfter(long, home, other))
		assert.False(t, home.Results.Latest().Publishes)
		assert.Equal(t, 1, strings.Count(logged.String(), "This server publishes no verdicts, because a role is missing"))

		f.clusters["a"].RefuseWrites(nil)
		assert.Equal(t, "b b", activeAfter(10*time.Second, home, other), "it joins in once it may")
		assert.True(t, home.Results.Latest().Publishes)
		assert.Equal(t, 1, strings.Count(logged.String(), "This server publishes its verdicts"))
	})
}

func TestAServerThatMayNotReadVerdictsSaysSoOnceAndStillActs(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fleet) {
		logged := logtest.Capture(t)
		f.clusters["a"].Verdicts = objecttest.Feed[*object.Verdicts]{}
		f.clusters["a"].Verdicts.Refuse()
		other := f.start("b", "ns2", checktest.Passes)
		activeAfter(soon)
		other.checker.Set(addressA, checktest.Hangs)
		assert.Equal(t, "b", activeAfter(long, other))
		assert.Equal(t, 1, strings.Count(logged.String(), "Cannot read the verdicts of cluster a"))
	})
}

func TestAServerWithSteerAndNudgeOffWritesNothingAndStillActs(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fleet) {
		f.config.Writes = false
		home := f.start("a", "ns1", checktest.Passes)
		activeAfter(soon)
		home.checker.Set(addressA, checktest.Hangs)
		assert.Equal(t, "b", activeAfter(long, home))
		assert.Empty(t, f.clusters["a"].Writes())
	})
}

func TestASteadyServerWritesOnlyToStayFreshAndCleansUp(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fleet) {
		gone := f.start("a", "gone", checktest.Passes)
		f.start("a", "ns1", checktest.Passes)
		activeAfter(soon)
		gone.stop()
		before := len(f.clusters["a"].Writes())
		const steady = 10 * time.Minute
		activeAfter(steady)
		activeAfter(0)

		writes := f.clusters["a"].Writes()[before:]
		renewals := slices.DeleteFunc(slices.Clone(writes), func(r kube.Request) bool { return r.Method != http.MethodPatch })
		interval := map[time.Duration]time.Duration{0: 3800 * time.Millisecond, 5 * time.Second: 1450 * time.Millisecond}[f.config.Policy.Within]
		assert.InDelta(t, float64(steady/interval), len(renewals), 1, "one every %s", interval)
		assert.Empty(t, f.clusters["b"].Writes(), "nothing is written to a peer")

		activeAfter(20 * time.Minute)
		deletions := slices.DeleteFunc(f.clusters["a"].Writes(), func(r kube.Request) bool { return r.Method != http.MethodDelete })
		require.Len(t, deletions, 1)
		assert.NotEqual(t, renewals[0].Path, deletions[0].Path)
	})
}

func TestAWrongClockNeitherEndsNorLengthensAVerdict(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			f := newFleet(t, 0)
			// So the address returns as soon as the verdict ends.
			f.config.Policy.HasRise = true
			other := f.start("b", "ns2", checktest.Passes)
			down := object.NewListing([]object.Finding{{Opinion: object.Fails}}, [][]byte{objecttest.Probe(echo, addressA, 0).Request.ID(echo).AppendTo(nil)})
			for range 2 {
				activeAfter(time.Second)
				f.clusters["a"].Verdicts.Set(kube.Key{Name: "ns1"}, &object.Verdicts{Renewed: time.Now().Add(skew), Lifetime: time.Minute, Findings: down})
			}
			assert.Equal(t, "b", activeAfter(time.Minute-1, other))
			assert.Equal(t, "a", activeAfter(1, other))
		})
	}
}
