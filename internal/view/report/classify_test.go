package report

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

func TestTrafficThatReturnsDuringRiseIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const shop = "shop.example.com."
		s := modeltest.NewServer()
		next := func() Transition {
			update := s.Update()
			require.Len(t, update.Changed.Scopes, 1)
			return DescribeChange(update.Result, update.Changed.Scopes[0])
		}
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
		assert.Equal(t, KindChange, next().Kind, "it has the traffic already")
	})
}
