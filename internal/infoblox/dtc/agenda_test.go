package dtc

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
)

func at(second int) time.Time { return time.Unix(int64(1_000_000+second), 0) }

// flip returns a decision that differs from that of the number before.
func flip(n int) *decide.Decision {
	return &decide.Decision{Groups: []decide.Group{seen("east", []decide.State{decide.Active, decide.Unhealthy}[n%2])}}
}

func TestADecisionHasToRest(t *testing.T) {
	a := newAgenda(2 * time.Second)
	a.review([]string{testScope}, at(0))
	a.decided(testScope, flip(0), at(0))
	a.decided(testScope, flip(1), at(1))
	a.decided(testScope, flip(1), at(2))
	due, next := a.take(at(2))
	assert.Nil(t, due)
	assert.Equal(t, at(3), next)
	due, _ = a.take(at(3))
	assert.NotNil(t, due)
}

func TestAScopeThatNeverRestsIsMirroredInTheEnd(t *testing.T) {
	a := newAgenda(2 * time.Second)
	a.review([]string{testScope}, at(0))
	for second := range 2 * maxDebounces {
		a.decided(testScope, flip(second), at(second))
		due, _ := a.take(at(second + 1))
		assert.Equal(t, second+1 == 2*maxDebounces, due != nil, second)
	}
}

func TestAFailoverComesBeforeTheSearchForDrift(t *testing.T) {
	a := newAgenda(0)
	a.review([]string{"a.example.com.", "z.example.com."}, at(0))
	a.decided("z.example.com.", flip(0), at(1))
	a.decided("not-in-the-grid.example.com.", flip(0), at(1))
	for _, scope := range []string{"z.example.com.", "a.example.com."} {
		due, _ := a.take(at(2))
		require.NotNil(t, due)
		assert.Equal(t, scope, due.scope)
	}
	due, next := a.take(at(2))
	assert.Nil(t, due)
	assert.Zero(t, next)
}
