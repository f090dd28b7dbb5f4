package process

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAValueRunsUntilItsLastHolderLetsGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Pool[string, context.Context]
		start := func(life context.Context) context.Context { return life }
		first, releaseFirst := context.WithCancel(t.Context())
		second, releaseSecond := context.WithCancel(t.Context())

		life := p.Acquire(first, "a", start)
		assert.Same(t, life, p.Acquire(second, "a", start))
		other := p.Acquire(t.Context(), "b", start)
		assert.Equal(t, []context.Context{life, other}, p.Values())

		releaseFirst()
		synctest.Wait()
		require.NoError(t, life.Err(), "it outlives the holder that started it")
		releaseSecond()
		synctest.Wait()
		require.Error(t, life.Err())
		assert.NoError(t, p.Acquire(t.Context(), "a", start).Err(), "the next holder gets a new one")
	})
}
