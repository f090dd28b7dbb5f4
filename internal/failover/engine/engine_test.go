package engine

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

// These tests run on synctest's clock, so sleeping takes no time and no luck.

const (
	echo  = "echo.k.example.com."
	grace = 5 * time.Second
	// checksOfASite is its request, and the connects to its gateway.
	checksOfASite = 2
)

// world is two clusters, a and b, that both have echo healthy at an address named like the cluster.
type world struct {
	objecttest.Clusters
	checker *checktest.Checker
	config  policy.Config
}

func newWorld() *world {
	w := &world{Clusters: objecttest.NewClusters("a", "b"), checker: checktest.New(), config: policy.Defaults()}
	w.config.LocalCluster = "a"
	w.config.LocalCredentials = kube.Credentials{File: "a"}
	w.config.Peers = []policy.Peer{{Name: "b", Credentials: kube.Credentials{File: "b"}}}
	for _, name := range []string{"a", "b"} {
		w.SetSite(name, echo, name, object.Passing)
		w.checker.Set(name, checktest.Passes)
	}
	return w
}

func (w *world) detection() time.Duration { return w.config.Policy.Objective().Detection() }

type server struct{ *result.Feed }

func (w *world) start(ctx context.Context, predecessor *result.Feed) server {
	results := result.NewFeed()
	Start(ctx, w.config, Inputs{Connect: w.Connect, Checker: w.checker, Origins: Origins{Predecessor: predecessor}}, results)
	return server{results}
}

// after returns the result once d has passed and the engine has nothing left to do.
func (s server) after(d time.Duration) *result.Result {
	time.Sleep(d)
	synctest.Wait()
	return s.Latest()
}

func (s server) activeAfter(d time.Duration) string {
	scope := s.after(d).Scope(echo)
	if scope == nil {
		return "no decision"
	}
	return strings.Join(scope.Decision.Active, " ")
}

func (s server) peerInSightAfter(d time.Duration) bool {
	cluster, _ := s.after(d).Cluster("b")
	return cluster.InSight
}

func TestAVerdictTakesEffectWithoutWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		s := w.start(t.Context(), nil)
		assert.Equal(t, "a b", s.activeAfter(0))
		before := s.Latest()

		w.SetSite("b", echo, "b", object.Failing)
		assert.Equal(t, "a", s.activeAfter(0))
		assert.Equal(t, []string{"a", "b"}, before.Scope(echo).Decision.Active, "a result never changes")
	})
}

func TestFallRunsOutThoughNothingElseHappens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.config.Policy.Fall = time.Minute
		s := w.start(t.Context(), nil)
		s.after(0)
		w.SetSite("b", echo, "b", object.Failing)
		assert.Equal(t, "a b", s.activeAfter(time.Minute-1))
		assert.Equal(t, "a", s.activeAfter(1))
	})
}

func TestAClusterIsOutOfSightAfterGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.config.Policy.Verify = policy.VerifyOff
		s := w.start(t.Context(), nil)
		s.after(0)

		w.Clusters["b"].Fail("refused")
		assert.Equal(t, "a b", s.activeAfter(grace-1))
		assert.True(t, s.peerInSightAfter(0))
		w.Clusters["b"].Recover()
		assert.Equal(t, "a b", s.activeAfter(time.Hour), "a failure shorter than grace changes nothing")

		w.Clusters["b"].Fail("refused")
		assert.Equal(t, "a", s.activeAfter(grace))
		b, _ := s.Latest().Cluster("b")
		assert.False(t, b.InSight)
		assert.Equal(t, "refused", b.Failure)
	})
}

func TestALostClusterReturnsOnlyWhenAllItsWatchesWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		s := w.start(t.Context(), nil)
		b := w.Clusters["b"]
		b.Records.Fail("forbidden")
		assert.False(t, s.peerInSightAfter(grace))

		b.Probes.Fail("forbidden")
		b.Records.Recover()
		assert.False(t, s.peerInSightAfter(0), "a second failure gets no second grace")
		b.Probes.Recover()
		assert.True(t, s.peerInSightAfter(0))
	})
}

func TestDirectChecksReplaceTheProbesOfALostCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.config.Policy.Verify = policy.VerifyLost
		// The run ends between two attempts, so that only its timer can end the checks.
		w.config.Policy.Rise, w.config.Policy.HasRise = 10*time.Second, true
		s := w.start(t.Context(), nil)
		s.after(0)
		assert.Zero(t, w.checker.Running())

		w.Clusters["b"].Fail("refused")
		s.after(0)
		assert.Equal(t, checksOfASite, w.checker.Running(), "checks start with the failure, not after grace")
		assert.Equal(t, "a b", s.activeAfter(time.Hour))
		w.checker.Set("b", checktest.Hangs)
		assert.Equal(t, "a", s.activeAfter(w.detection()))

		w.Clusters["b"].Recover()
		assert.Equal(t, "a", s.activeAfter(time.Hour), "a true probe proves nothing against a check")
		w.checker.Set("b", checktest.Passes)
		assert.Equal(t, "a b", s.activeAfter(w.detection()+w.config.Policy.Run(0)))
		s.after(time.Hour)
		assert.Zero(t, w.checker.Running())
	})
}

func TestAStartWaitsForTheLocalClusterForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.Clusters["a"] = objecttest.NewCluster()
		w.Clusters["a"].Fail("refused")
		w.SetSite("a", echo, "a", object.Passing)
		s := w.start(t.Context(), nil)

		waiting := s.after(time.Hour)
		assert.False(t, waiting.Ready)
		assert.Equal(t, "cluster a has not synced: refused", waiting.WaitingFor)
		assert.Len(t, waiting.Clusters, 2)
		assert.Nil(t, waiting.Scope(echo))

		w.Clusters["a"].Recover()
		assert.Equal(t, "a b", s.activeAfter(0))
		<-s.Ready()
	})
}

func TestAStartWaitsForAFailingPeerUntilGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.Clusters["b"] = objecttest.NewCluster()
		w.Clusters["b"].Fail("refused")
		w.SetSite("b", echo, "b", object.Passing)
		s := w.start(t.Context(), nil)
		assert.Equal(t, "no decision", s.activeAfter(grace-1))
		assert.Equal(t, "a", s.activeAfter(1))

		w.Clusters["b"].Recover()
		assert.Equal(t, "a b", s.activeAfter(0))
	})
}

func TestAStartWaitsAWhileForTheFirstDirectChecks(t *testing.T) {
	for name, verdictsCome := range map[string]bool{"they come": true, "they never come": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld()
				w.config.Policy.Within = 5 * time.Second
				w.checker = checktest.New()
				s := w.start(t.Context(), nil)
				assert.Equal(t, "no decision", s.activeAfter(checksTimeout-time.Second))
				if !verdictsCome {
					assert.Equal(t, "no decision", s.activeAfter(time.Second-1))
					assert.Equal(t, "a b", s.activeAfter(1))
					return
				}
				w.checker.Set("a", checktest.Passes)
				w.checker.Set("b", checktest.Hangs)
				assert.Equal(t, "a", s.activeAfter(w.config.Policy.Objective().Interval))
			})
		})
	}
}

func TestAReloadCarriesOnFromItsPredecessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.config.Policy.Fall = time.Minute
		oldContext, stopOld := context.WithCancel(t.Context())
		old := w.start(oldContext, nil)
		activeSince := old.after(0).Scope(echo).Decision.Groups[0].Since
		w.SetSite("b", echo, "b", object.Failing)
		old.after(40 * time.Second)

		reloaded := w.start(t.Context(), old.Feed)
		// A new process has a checker of its own.
		w.checker = newWorld().checker
		restarted := w.start(t.Context(), nil)
		assert.Equal(t, "a b", reloaded.activeAfter(0))
		assert.Equal(t, "a", restarted.activeAfter(0), "without a predecessor, a failure counts at once")
		stopOld()

		assert.Equal(t, "a b", reloaded.activeAfter(20*time.Second-1))
		assert.Equal(t, "a", reloaded.activeAfter(1))
		assert.Equal(t, activeSince, reloaded.Latest().Scope(echo).Decision.Groups[0].Since)
	})
}

func TestAReloadKeepsARunningRunOfPasses(t *testing.T) {
	for name, failure := range map[string]checktest.Behaviour{"a hang": checktest.Hangs, "a dead gateway": checktest.Unreachable} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld()
				oldContext, stopOld := context.WithCancel(t.Context())
				old := w.start(oldContext, nil)
				old.after(0)
				w.checker.Set("b", failure)
				require.Equal(t, "a", old.activeAfter(time.Minute))
				w.checker.Set("b", checktest.Passes)
				interval, run := w.config.Policy.Objective().Interval, w.config.Policy.Run(0)
				require.Equal(t, "a", old.activeAfter(run/2))

				reloaded := w.start(t.Context(), old.Feed)
				assert.Equal(t, "a", reloaded.activeAfter(0))
				stopOld()
				assert.Equal(t, "a", reloaded.activeAfter(run/2-1), "the run is not cut short")
				assert.Equal(t, "a b", reloaded.activeAfter(interval+1), "nor does it start again")
			})
		})
	}
}

// Under `verify lost` the checks of a cluster in sight run only while they have an address out.
func TestAReloadKeepsOutAnApplicationThatHangs(t *testing.T) {
	for _, verify := range []policy.Verify{policy.VerifyAlways, policy.VerifyLost} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld()
			w.config.Policy.Verify = verify
			oldContext, stopOld := context.WithCancel(t.Context())
			old := w.start(oldContext, nil)
			old.after(0)
			w.Clusters["b"].Fail("refused")
			w.checker.Set("b", checktest.Hangs)
			require.Equal(t, "a", old.activeAfter(time.Minute))
			w.Clusters["b"].Recover()
			old.after(0)

			reloaded := w.start(t.Context(), old.Feed)
			assert.Equal(t, "a", reloaded.activeAfter(0), verify)
			stopOld()
			assert.Equal(t, "a", reloaded.activeAfter(time.Minute), verify)
			w.checker.Set("b", checktest.Passes)
			assert.Equal(t, "a b", reloaded.activeAfter(time.Minute), verify)
		})
	}
}

// Nothing could ever end what they have found.
func TestAReloadThatTurnsChecksOffForgetsTheirVerdicts(t *testing.T) {
	for _, failure := range []checktest.Behaviour{checktest.Hangs, checktest.Unreachable} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld()
			oldContext, stopOld := context.WithCancel(t.Context())
			old := w.start(oldContext, nil)
			old.after(0)
			w.checker.Set("b", failure)
			require.Equal(t, "a", old.activeAfter(time.Minute))

			w.config.Policy.Verify = policy.VerifyOff
			reloaded := w.start(t.Context(), old.Feed)
			reloaded.after(0)
			stopOld()
			assert.Equal(t, "a b", reloaded.activeAfter(time.Minute), failure)
		})
	}
}

func TestAShutdownKeepsTheLastResultAndLeavesNothingRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		ctx, stop := context.WithCancel(t.Context())
		s := w.start(ctx, nil)
		require.Equal(t, "a b", s.activeAfter(0))

		stop()
		s.after(0)
		w.Clusters["b"].Fail("the client is closed")
		assert.Equal(t, "a b", s.activeAfter(time.Hour))
		assert.Zero(t, w.Clusters["a"].Watches()+w.Clusters["b"].Watches())
		assert.Zero(t, w.checker.Running())
	})
}

func (w *world) usePeerSecrets() {
	w.config.Peers = nil
	w.config.PeerSecrets = kube.Selection{Namespaces: []string{"dns"}}
}

func (w *world) setSecret(name string, secret *object.Secret) {
	w.Clusters["a"].Secrets.Set(kube.Key{Namespace: "dns", Name: name}, secret)
}

func TestPeersComeAndGoWithTheirSecrets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.usePeerSecrets()
		w.setSecret("a", &object.Secret{Kubeconfig: []byte("our own")})
		w.setSecret("b", &object.Secret{Kubeconfig: []byte("first")})
		w.setSecret("bad", &object.Secret{Refusal: "a bad name"})
		s := w.start(t.Context(), nil)
		var firstSet []string
		s.Follow(t.Context(), func(update result.Update) {
			if firstSet == nil {
				firstSet = update.Changed.Scopes[0].After.Active
			}
		})
		assert.Len(t, s.after(0).Clusters, 2)
		assert.Equal(t, []string{"a", "b"}, firstSet, "the first decision has the peers from Secrets")

		w.setSecret("b", &object.Secret{Kubeconfig: []byte("renewed")})
		assert.Equal(t, "a b", s.activeAfter(0))
		assert.Equal(t, "renewed", w.Clusters["b"].Kubeconfig())
		assert.Empty(t, w.Clusters["a"].Kubeconfig())

		w.setSecret("b", nil)
		assert.Equal(t, "a", s.activeAfter(0))
		assert.Len(t, s.after(policy.StandingTime).Clusters, 1)
		assert.Zero(t, w.Clusters["b"].Watches())
	})
}

func TestAPeerOverTheLimitJoinsWhenAnotherLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.usePeerSecrets()
		for i := range object.MaxPeers {
			name := fmt.Sprintf("a%02d", i)
			w.Clusters[name] = objecttest.NewClusters(name)[name]
			w.setSecret(name, new(object.Secret))
		}
		w.setSecret("b", new(object.Secret))
		s := w.start(t.Context(), nil)
		assert.Equal(t, "a", s.activeAfter(0))
		assert.Len(t, s.Latest().Clusters, object.MaxPeers+1)

		w.setSecret("a00", nil)
		assert.Equal(t, "a b", s.activeAfter(policy.StandingTime))
	})
}

func TestASlowPeerGetsGraceAfterTheLocalClusterHasSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.Clusters["a"], w.Clusters["b"] = objecttest.NewCluster(), objecttest.NewCluster()
		w.SetSite("a", echo, "a", object.Passing)
		w.SetSite("b", echo, "b", object.Passing)
		w.Clusters["b"].Fail("the API server answers too slowly")
		s := w.start(t.Context(), nil)
		s.after(time.Minute)

		w.Clusters["a"].Recover()
		assert.Equal(t, "no decision", s.activeAfter(grace-1))
		assert.Equal(t, "a", s.activeAfter(1))
		w.Clusters["b"].Recover()
		assert.Equal(t, "a b", s.activeAfter(0))
	})
}
