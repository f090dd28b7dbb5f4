package dtc

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/decide"
)

// flip returns a decision that differs from that of the number before.
func flip(n int) *decide.Decision {
	states := []decide.State{decide.Active, decide.Unhealthy}
	return &decide.Decision{Groups: []decide.Group{inSight("east", states[n%2])}}
}

// takeAfter advances fake time, and returns the scopes of all the tasks that are due.
func takeAfter(q *syncQueue, d time.Duration) []string {
	time.Sleep(d)
	synctest.Wait()
	var scopes []string
	for {
		next, found := q.take()
		if !found {
			return scopes
		}
		scopes = append(scopes, next.scope)
	}
}

func TestADecisionHasToRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newSyncQueue(t.Context(), 2*time.Second)
		q.setGridScopes([]string{testScope}, time.Now())
		q.setDecision(testScope, flip(0))
		time.Sleep(time.Second)
		q.setDecision(testScope, flip(1))
		time.Sleep(time.Second)
		q.setDecision(testScope, flip(1))
		assert.Empty(t, takeAfter(q, 0))
		assert.Empty(t, takeAfter(q, time.Second-time.Nanosecond))
		assert.Equal(t, []string{testScope}, takeAfter(q, time.Nanosecond))
	})
}

func TestAScopeThatNeverRestsIsMirroredInTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newSyncQueue(t.Context(), 2*time.Second)
		q.setGridScopes([]string{testScope}, time.Now())
		for second := range 2 * maxDebounces {
			q.setDecision(testScope, flip(second))
			due := takeAfter(q, time.Second)
			assert.Equal(t, second+1 == 2*maxDebounces, len(due) > 0, second)
		}
	})
}

func TestAFailoverComesBeforeTheSearchForDrift(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newSyncQueue(t.Context(), 0)
		q.setGridScopes([]string{"a.example.com.", "z.example.com."}, time.Now())
		time.Sleep(time.Second)
		q.setDecision("z.example.com.", flip(0))
		q.setDecision("not-in-the-grid.example.com.", flip(0))
		assert.Equal(t, []string{"z.example.com.", "a.example.com."}, takeAfter(q, time.Second))
		assert.Empty(t, takeAfter(q, time.Hour))
	})
}

func TestOnlyANewDecisionCutsARetrysWaitShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newSyncQueue(t.Context(), time.Second)
		q.retry(testScope, time.Now().Add(lastRetry))
		q.setGridScopes([]string{testScope}, time.Now())
		assert.Empty(t, takeAfter(q, time.Minute))

		q.setDecision(testScope, flip(0))
		start := time.Now()
		<-q.becameDue
		assert.Equal(t, time.Second, time.Since(start))
		assert.Equal(t, []string{testScope}, takeAfter(q, 0))
		assert.Empty(t, takeAfter(q, time.Hour))
	})
}

func TestAReplicaThatDoesNotWriteBuildsUpNoBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newSyncQueue(t.Context(), 0)
		q.setGridScopes([]string{testScope}, time.Now())
		for n := range 1000 {
			q.setDecision(testScope, flip(n))
			time.Sleep(time.Second)
		}
		assert.LessOrEqual(t, q.keys.Len(), 2)
		assert.Equal(t, []string{testScope}, takeAfter(q, 0))
	})
}
