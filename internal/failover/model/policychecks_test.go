package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

const shop = "shop.example.com."

// activeAfter makes each check that is ordered, again and again, and returns the active set that follows.
func activeAfter(s modeltest.Server, outcomeOf func(object.ProbeRequest) health.Outcome) []string {
	running := map[object.ProbeRequest]int{}
	now := time.Now()
	for range 20 {
		now = now.Add(time.Second)
		s.Decide(now)
		for _, order := range s.TakeCheckOrders() {
			if order.Stop {
				running[order.Request]--
			} else {
				running[order.Request]++
			}
		}
		for request, users := range running {
			if users > 0 {
				s.Record(health.Attempt{Request: request, Started: now, Outcome: outcomeOf(request), Failure: "failed"}, now)
			}
		}
	}
	decisions, _ := s.Decide(now)
	return decisions.Scope(shop).Decision.Active
}

func TestAHostAndItsWildcardMoveWhenEitherFails(t *testing.T) {
	const under = "any." + shop
	for failing, want := range map[string]string{"": "a", shop: "b", under: "b"} {
		s := modeltest.NewServerWith(policy.Policy{Verify: policy.VerifyAlways, Priority: []object.Tier{{"a"}, {"b"}}})
		s.Govern("wildcard", object.PolicySpec{Hosts: object.Hosts{"*." + shop}, HealthCheck: &v1alpha1.HealthCheck{Protocol: v1alpha1.HTTP, Hostname: under}})
		for _, cluster := range []string{"a", "b"} {
			s.SetSite(cluster, shop, object.Passing)
			s.SetSite(cluster, "*."+shop, object.Passing)
		}
		assert.Equal(t, []string{want}, activeAfter(s, func(request object.ProbeRequest) health.Outcome {
			if request.Address == "a" && !request.ConnectOnly && request.Hostname == failing {
				return health.Failed
			}
			return health.Passed
		}), "with %q failing", failing)
	}
}

func TestAPolicysCheckReplacesAFalseProbeUnlessNoChecksAreMade(t *testing.T) {
	for verify, want := range map[policy.Verify][]string{policy.VerifyAlways: {"a", "b"}, policy.VerifyLost: {"a", "b"}, policy.VerifyOff: {"b"}} {
		s := modeltest.NewServerWith(policy.Policy{Verify: verify})
		s.Govern("shop", object.PolicySpec{Hosts: object.Hosts{shop}, HealthCheck: &v1alpha1.HealthCheck{Protocol: v1alpha1.TCP, Port: 5432}})
		s.SetSite("a", shop, object.Failing)
		s.SetSite("b", shop, object.Passing)
		assert.Equal(t, want, activeAfter(s, func(request object.ProbeRequest) health.Outcome {
			assert.Equal(t, 5432, request.Port)
			return health.Passed
		}), verify)
	}
}
