package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/check/checktest"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

// stepper carries out a state's orders as the loop would, with no goroutine and no clock.
type stepper struct {
	*State
	t       *testing.T
	now     time.Time
	checker *checktest.Checker
	// kubeconfigs has the clusters that are watched, and connects counts the connections made to each.
	kubeconfigs map[string]string
	connects    map[string]int
}

// newStepper returns a server in cluster a, which takes its peers from Secrets and has none yet.
func newStepper(t *testing.T) *stepper {
	w := newWorld()
	w.usePeerSecrets()
	s := &stepper{t: t, now: time.Unix(1e9, 0), checker: w.checker, kubeconfigs: map[string]string{}, connects: map[string]int{}}
	s.State = NewState(w.config, Origins{}, s.now)
	s.step()
	s.step(append(listsOf("a"), Secrets(synced[*object.Secret]()))...)
	s.now = s.now.Add(checksTimeout)
	require.True(t, s.step().Result.Ready)
	return s
}

func (s *stepper) step(events ...Event) Output {
	out := s.Step(events, s.now)
	for _, name := range out.Unwatch {
		require.Contains(s.t, s.kubeconfigs, name)
		delete(s.kubeconfigs, name)
	}
	for _, peer := range out.Watch {
		if _, isWatched := s.kubeconfigs[peer.Name]; !isWatched {
			require.NotZero(s.t, peer.Credentials)
			s.connects[peer.Name]++
		}
		s.kubeconfigs[peer.Name] = string(peer.Kubeconfig)
	}
	s.order(out.Checks)
	return out
}

func (s *stepper) order(orders []model.CheckOrder) {
	for _, order := range orders {
		if order.Stop {
			s.checker.Stop(order.Request, order.Plan)
		} else {
			s.checker.Start(order.Request, order.Plan)
		}
	}
}

func synced[T any](changes ...kube.Change[T]) kube.Update[T] {
	return kube.Update[T]{Health: kube.Health{Synced: true}, Changes: changes}
}

// listsOf returns the first update of each watch on a cluster that has echo.
func listsOf(cluster string) []Event {
	record, probe := objecttest.Record(cluster, echo, cluster), objecttest.Probe(echo, cluster, object.Passing)
	return []Event{
		Records(cluster, synced(kube.Change[*object.Record]{Key: record.Key, Object: record})),
		Probes(cluster, synced(kube.Change[*object.Probe]{Key: probe.Key, Object: probe})),
		Policies(cluster, synced[*object.Policy]()), Drains(cluster, synced[*object.Drain]()),
		Latches(cluster, synced[*object.Latch]()), Verdicts(cluster, synced[*object.Verdicts]()),
	}
}

func secretOfB(secret *object.Secret) Event {
	return Secrets(synced(kube.Change[*object.Secret]{Key: kube.Key{Namespace: "dns", Name: "b"}, Object: secret}))
}

func setB(kubeconfig string) Event { return secretOfB(&object.Secret{Kubeconfig: []byte(kubeconfig)}) }

func TestASecretThatIsRemovedAndMadeAgainInOneStep(t *testing.T) {
	remove := secretOfB(nil)
	for name, batch := range map[string][]Event{
		"once":          {remove, setB("last")},
		"twice":         {remove, setB("second"), remove, setB("last")},
		"renewed":       {setB("second"), remove, setB("third"), setB("last")},
		"with old news": append([]Event{remove, setB("last")}, listsOf("b")...),
	} {
		t.Run(name, func(t *testing.T) {
			s := newStepper(t)
			s.step(setB("first"))
			require.Equal(t, []string{"a", "b"}, s.step(listsOf("b")...).Result.Scope(echo).Decision.Active)

			out := s.step(batch...)
			assert.Equal(t, 1, s.connects["b"])
			assert.Equal(t, "last", s.kubeconfigs["b"])
			assert.Equal(t, []string{"a", "b"}, out.Result.Scope(echo).Decision.Active)

			s.now = s.now.Add(policy.StandingTime)
			assert.Empty(t, s.step().Unwatch)
			assert.Equal(t, 2*checksOfASite, s.checker.Running())
			s.order(s.Close())
			assert.Zero(t, s.checker.Running())
		})
	}
}

func TestASecretThatComesBackAsItsPeerIsRemoved(t *testing.T) {
	s := newStepper(t)
	s.step(setB("first"))
	s.step(listsOf("b")...)
	s.step(secretOfB(nil))
	s.now = s.now.Add(policy.StandingTime)
	assert.Equal(t, []string{"b"}, s.step().Unwatch)

	out := s.step(append([]Event{setB("again")}, listsOf("b")...)...)
	assert.Equal(t, 2, s.connects["b"])
	assert.Equal(t, []string{"a"}, out.Result.Scope(echo).Decision.Active, "what the old watches said has gone with them")
	assert.Equal(t, checksOfASite, s.checker.Running())
}

func TestAnAttemptThatIsNoNewsMakesNoResult(t *testing.T) {
	s := newStepper(t)
	attempt := func() Output {
		s.now = s.now.Add(time.Minute)
		var events []Event
		for _, attempt := range s.checker.Attempts(s.now) {
			events = append(events, Attempted(attempt))
		}
		require.Len(t, events, checksOfASite)
		return s.step(events...)
	}
	assert.NotNil(t, attempt().Result)
	assert.Zero(t, attempt())
}
