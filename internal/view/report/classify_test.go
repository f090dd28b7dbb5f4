package report

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/policy"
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
