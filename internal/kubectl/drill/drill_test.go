package drill

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/health"
)

const (
	east, west = "192.0.2.1", "192.0.2.2"
	ttl        = 3 * time.Second
)

// world has one name server, and resolvers that keep its answers for some time.
type world struct {
	mu sync.Mutex
	// answer is what the name server gives, and failing the address whose requests fail.
	answer, failing string
	keeps           map[string]time.Duration
	cached          map[string]cachedAnswer
	withdrawn       time.Time
}

type cachedAnswer struct {
	address string
	until   time.Time
}

func (w *world) ask(_ context.Context, source Source) Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	keeps, exists := w.keeps[source.Server]
	if !exists {
		return Reply{Failure: "i/o timeout"}
	}
	if !time.Now().Before(w.cached[source.Server].until) {
		w.cached[source.Server] = cachedAnswer{w.answer, time.Now().Add(keeps)}
	}
	return Reply{Addresses: []string{w.cached[source.Server].address}, TTL: ttl}
}

func (w *world) request(_ context.Context, address string) health.Attempt {
	w.mu.Lock()
	defer w.mu.Unlock()
	if address == w.failing {
		return health.Attempt{Started: time.Now(), Outcome: health.Failed, Failure: "returned 503"}
	}
	return health.Attempt{Started: time.Now(), Outcome: health.Passed}
}

// in sets the answer and the failing address after a time.
func (w *world) in(after time.Duration, answer, failing string) {
	time.AfterFunc(after, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.answer, w.failing = answer, failing
	})
}

func (w *world) drain(applyErr error) Change {
	return Change{
		Coming: []string{west},
		Apply: func(context.Context) (time.Time, error) {
			w.in(450*time.Millisecond, west, "")
			return time.Now().Add(time.Minute), applyErr
		},
		Withdraw: func(ctx context.Context) error {
			w.withdrawn = time.Now()
			w.in(0, east, "")
			return ctx.Err()
		},
	}
}

func rehearse(t *testing.T, resolvers map[string]time.Duration, play func(*testing.T, *world, Rehearsal)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{answer: east, keeps: map[string]time.Duration{"ns": 0}, cached: map[string]cachedAnswer{}}
		r := Rehearsal{Network: Network{w.ask, w.request}, Sources: []Source{{Server: "ns"}}, Leaving: []string{east}, Within: 10 * time.Second}
		r.Tell = func(text string) { t.Log(text) }
		for name, keeps := range resolvers {
			w.keeps[name] = keeps
			r.Sources = append(r.Sources, Source{Server: name, IsResolver: true})
		}
		play(t, w, r)
	})
}

func TestADrillIsTimedUntilTheLastCachedAnswer(t *testing.T) {
	rehearse(t, map[string]time.Duration{"rounds": ttl + time.Second}, func(t *testing.T, w *world, r Rehearsal) {
		outcome, err := r.Drain(t.Context(), w.drain(nil))
		require.NoError(t, err)
		assert.Empty(t, outcome.Problems)
		assert.InDelta(t, 0.5, outcome.Sources[0].Seconds, 0.2)
		assert.InDelta(t, 3.4, outcome.ExpirySeconds, 0.2)
		assert.InDelta(t, 4, outcome.Seconds, 0.2)
		assert.True(t, outcome.Returned)
		assert.Len(t, outcome.Addresses, 2)
	})
}

func TestAResolverThatOutlastsTheTTLIsNamed(t *testing.T) {
	for keeps, want := range map[time.Duration]string{
		8 * time.Second: `^resolver slow outlasts the TTL by 4\.\d s$`,
		time.Hour:       `^resolver slow outlasts the TTL by at least 5\d\.\d s, and had not left at the end$`,
	} {
		rehearse(t, map[string]time.Duration{"slow": keeps, "exact": ttl}, func(t *testing.T, w *world, r Rehearsal) {
			outcome, err := r.Drain(t.Context(), w.drain(nil))
			require.NoError(t, err)
			require.Len(t, outcome.Problems, 1)
			assert.Regexp(t, want, outcome.Problems[0])
			assert.Equal(t, keeps == time.Hour, outcome.Seconds == 0)
		})
	}
}

func TestADrillStopsEarly(t *testing.T) {
	for want, happen := range map[string]func(*world, context.CancelFunc){
		"the request to 192.0.2.2 returned 503": func(w *world, _ context.CancelFunc) { w.in(10*time.Second, west, west) },
		"no longer give only the other site's":  func(w *world, _ context.CancelFunc) { w.in(10*time.Second, east, "") },
		"it was interrupted":                    func(_ *world, cancel context.CancelFunc) { time.AfterFunc(10*time.Second, cancel) },
	} {
		rehearse(t, nil, func(t *testing.T, w *world, r Rehearsal) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			happen(w, cancel)
			started := time.Now()
			outcome, err := r.Drain(ctx, w.drain(nil))
			require.NoError(t, err)
			require.Len(t, outcome.Problems, 1)
			assert.Contains(t, outcome.Problems[0], want)
			assert.WithinRange(t, w.withdrawn, started.Add(10*time.Second), started.Add(12*time.Second))
			time.Sleep(time.Second)
		})
	}
}

func TestADrillDoesNotBeginUnlessAllIsWell(t *testing.T) {
	rehearse(t, nil, func(t *testing.T, w *world, r Rehearsal) {
		w.failing = west
		r.Sources = append(r.Sources, Source{Server: "mistyped", IsResolver: true})
		_, err := r.Drain(t.Context(), Change{Coming: []string{west}})
		require.EqualError(t, err, "the drill has not begun, and nothing was written: "+
			"resolver mistyped gives no address: i/o timeout; the request to 192.0.2.2 returned 503")
	})
}

func TestADrainThatWasWrittenInPartIsTakenBack(t *testing.T) {
	rehearse(t, nil, func(t *testing.T, w *world, r Rehearsal) {
		_, err := r.Drain(t.Context(), w.drain(errors.New("no route")))
		require.EqualError(t, err, "no route")
		assert.NotZero(t, w.withdrawn)
		time.Sleep(time.Second)
	})
}

func TestAnObservedFailureIsTimedFromItsFirstFailedRequest(t *testing.T) {
	rehearse(t, map[string]time.Duration{"exact": ttl}, func(t *testing.T, w *world, r Rehearsal) {
		// The first failure moves nothing.
		w.in(5*time.Second, east, east)
		w.in(7*time.Second, east, "")
		w.in(59900*time.Millisecond, east, east)
		w.in(69*time.Second, west, east)
		started := time.Now()
		outcome, err := r.Observe(t.Context(), 5*time.Minute)
		require.NoError(t, err)
		assert.Equal(t, started.Add(time.Minute).UTC(), outcome.Start)
		assert.InDelta(t, 9, outcome.Sources[0].Seconds, 0.3)
		assert.InDelta(t, 12, outcome.Seconds, 0.3)
		require.Len(t, outcome.Problems, 1)
		assert.Contains(t, outcome.Problems[0], "and the objective is 10 s")
		assert.Less(t, time.Since(started), 80*time.Second)
	})
}

func TestAnObservationEnds(t *testing.T) {
	for failing, want := range map[string]string{"": "no failure was seen to last within 1m0s", east: "name server ns had not left at the end"} {
		rehearse(t, nil, func(t *testing.T, w *world, r Rehearsal) {
			w.in(5*time.Second, east, failing)
			outcome, err := r.Observe(t.Context(), time.Minute)
			require.NoError(t, err)
			assert.Equal(t, []string{want}, outcome.Problems)
			assert.Zero(t, outcome.Seconds)
		})
	}
}

func TestAResolverThatHadAnotherAddressIsNotTakenToHavePassed(t *testing.T) {
	rehearse(t, map[string]time.Duration{"slow": time.Hour}, func(t *testing.T, w *world, r Rehearsal) {
		r.Network.Ask = func(ctx context.Context, source Source) Reply {
			if source.IsResolver {
				return Reply{Addresses: []string{west}, TTL: time.Hour}
			}
			return w.ask(ctx, source)
		}
		outcome, err := r.Drain(t.Context(), w.drain(nil))
		require.NoError(t, err)
		assert.True(t, outcome.Sources[1].Untested)
		assert.Equal(t, []string{"resolver slow outlasts the TTL by 3597.0 s"}, outcome.Problems)
	})
}

func TestAGroupThatThisMachineNeverGetsIsNotDrained(t *testing.T) {
	rehearse(t, nil, func(t *testing.T, w *world, r Rehearsal) {
		w.answer = west
		_, err := r.Drain(t.Context(), Change{})
		require.ErrorContains(t, err, "no name server gives this machine the group's addresses")
	})
}

func TestAnObservationSaysThatTheOtherSiteFailsToo(t *testing.T) {
	rehearse(t, nil, func(t *testing.T, w *world, r Rehearsal) {
		r.Leaving, r.Groups = nil, [][]string{{east}, {west}}
		started := time.Now()
		r.Network.Request = func(_ context.Context, address string) health.Attempt {
			if time.Since(started) < map[string]time.Duration{east: 5 * time.Second, west: 9 * time.Second}[address] {
				return health.Attempt{Started: time.Now(), Outcome: health.Passed}
			}
			return health.Attempt{Started: time.Now(), Outcome: health.Failed, Failure: "returned 503"}
		}
		w.in(8*time.Second, west, "")
		outcome, err := r.Observe(t.Context(), time.Hour)
		require.NoError(t, err)
		assert.Equal(t, []string{"the other site fails too: the request to 192.0.2.2 returned 503"}, outcome.Problems)
		assert.Less(t, time.Since(started), time.Minute)
	})
}
