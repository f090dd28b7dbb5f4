package deadline

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestZeroMeansNever(t *testing.T) {
	var never time.Time
	soon, later := time.Unix(1, 0), time.Unix(2, 0)
	assert.Equal(t, soon, Earliest(never, later, soon, never))
	assert.Zero(t, Earliest(never, never))
}
