package report

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

func TestTrafficThatReturnsDuringRiseIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const shop = "shop.example.com."
		s := modeltest.NewServer()
		next := func() *Transition { return transitionIn(t, s.Update()) }
		s.SetSite("a", shop, object.Passing)
		s.SetSite("b", shop, object.Passing)
		s.Update()
		s.Govern("shop", object.PolicySpec{Hosts: object.Hosts{shop}, Rise: "1m"})
		s.Update()

		s.SetSite("a", shop, object.Failing)
		assert.Equal(t, KindFailover, next().Kind)
		s.SetSite("b", shop, object.Failing)
		assert.Equal(t, KindOutage, next().Kind)

		s.SetSite("a", shop, object.Passing)
		returned := next()
		assert.Equal(t, []string{"a", "b"}, returned.After, "b stays until a is steady, because it may be about to pass too")
		assert.Equal(t, KindOutageEnd, returned.Kind)
		time.Sleep(policy.Policy{}.Objective().Settling())
		steady := next()
		assert.Equal(t, []string{"a"}, steady.After)
		assert.Equal(t, KindRecovery, steady.Kind)
		time.Sleep(time.Minute)
		assert.Nil(t, next(), "it has the traffic already")
	})
}

// story follows one host, and collects its transitions.
type story struct {
	modeltest.Server
	told []Transition
}

const storyHost = "shop.example.com."

func (s *story) update() {
	steered := func(string) Serving { return Serving{Steered: true} }
	Tell(steered, func(_ *result.Result, changes []Change) {
		for _, change := range changes {
			if change.Transition != nil {
				s.told = append(s.told, *change.Transition)
			}
		}
	})(s.Update())
}

// set lets all settle afterwards.
func (s *story) set(cluster string, verdict object.Verdict) {
	s.SetSite(cluster, storyHost, verdict)
	s.settle()
}

func (s *story) settle() {
	for range 3 {
		s.update()
		time.Sleep(time.Minute)
	}
}

func (s *story) kinds() (kinds []TransitionKind) {
	for _, t := range s.told {
		kinds = append(kinds, t.Kind)
	}
	return kinds
}

func TestAHistoryTellsWhatHappened(t *testing.T) {
	tiers := object.PolicySpec{Hosts: object.Hosts{storyHost}, Priority: []object.Tier{{"a"}, {"b"}}}
	for name, test := range map[string]struct {
		play func(*story)
		want []TransitionKind
	}{
		"a new standby has not recovered": {func(s *story) {
			s.Govern("shop", tiers)
			s.SetSite("a", storyHost, object.Unknown)
			s.set("b", object.Unknown)
			s.set("a", object.Passing)
			s.set("b", object.Passing)
		}, nil},
		"a new equal only joins": {func(s *story) {
			s.SetSite("a", storyHost, object.Unknown)
			s.set("b", object.Unknown)
			s.set("a", object.Passing)
			s.set("b", object.Passing)
		}, []TransitionKind{KindChange, KindChange}},
		"a recovery during a drain is no second drain": {func(s *story) {
			s.SetSite("a", storyHost, object.Passing)
			s.set("b", object.Passing)
			s.SetDrain("a", kube.Key{Name: "work"}, &object.Drain{Name: "work", Group: "a", By: "admin"})
			s.settle()
			s.set("b", object.Failing)
			s.set("b", object.Passing)
			s.SetDrain("a", kube.Key{Name: "work"}, nil)
			s.settle()
		}, []TransitionKind{KindDrain, KindFailover, KindRecovery, KindUndrain}},
		"a primary whose record goes fails over": {func(s *story) {
			s.Govern("shop", tiers)
			s.SetSite("a", storyHost, object.Passing)
			s.set("b", object.Passing)
			s.SetSite("a", storyHost, object.Passing, func(r *object.Record) { r.Addresses = nil })
			s.settle()
		}, []TransitionKind{KindFailover}},
		"a promotion of the group that serves is on record": {func(s *story) {
			manual := tiers
			manual.Failback, manual.Failover = v1alpha1.FailbackManual, v1alpha1.FailoverAutomatic
			s.Govern("shop", manual)
			s.SetSite("a", storyHost, object.Passing)
			s.set("b", object.Passing)
			s.set("a", object.Failing)
			key := kube.Key{Name: "shop"}
			s.SetLatch("a", key, &object.Latch{Key: key, Scope: storyHost, Spec: *decide.Promotion(tiers.Priority, "b", 1_000_000)})
			s.settle()
		}, []TransitionKind{KindFailover, KindPromotion}},
		"a new priority is asked for": {func(s *story) {
			s.Govern("shop", tiers)
			s.SetSite("a", storyHost, object.Passing)
			s.set("b", object.Passing)
			s.Govern("shop", object.PolicySpec{Hosts: tiers.Hosts, Priority: []object.Tier{{"b"}, {"a"}}})
			s.settle()
		}, []TransitionKind{KindChange}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &story{Server: modeltest.NewServer()}
				test.play(s)
				assert.Equal(t, test.want, s.kinds(), "%+v", s.told)
				for _, told := range s.told {
					assert.Equal(t, told.Kind == KindDrain, told.By != "")
					for _, group := range told.Groups {
						assert.NotContains(t, group.Cause, "no verdict")
					}
				}
			})
		})
	}
}

func TestAFailoverIsTimedFromItsFirstFailedCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &story{Server: modeltest.NewServer()}
		s.Govern("shop", object.PolicySpec{Hosts: object.Hosts{storyHost}, Fall: "4s", Within: "34s"})
		withTTL := func(r *object.Record) { r.AddressTTL = 60 }
		s.SetSite("a", storyHost, object.Passing, withTTL)
		s.set("b", object.Passing)

		failed := time.Now().UTC()
		s.SetSite("a", storyHost, object.Failing, withTTL)
		s.update()
		time.Sleep(4 * time.Second)
		s.update()
		require.Len(t, s.told, 1)
		// An answer from just before the failure has a TTL of 9 s, and a resolver may round that up.
		assert.Equal(t, &Timing{
			FirstFailure: failed, Decision: failed.Add(4 * time.Second), CacheExpiry: failed.Add(10 * time.Second), Seconds: 10, WithinSeconds: 34,
		}, s.told[0].Timing)
	})
}
