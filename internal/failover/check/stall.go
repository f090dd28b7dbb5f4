package check

import (
	"context"
	"sync"
	"time"
)

const stallTick = 100 * time.Millisecond

// stallMeter adds up the time for which this process was ready to run and did
// not, as when it is throttled or its node is overloaded. It finds that out by
// how late a regular timer is.
type stallMeter struct {
	mu       sync.Mutex
	lastTick time.Time
	stalled  time.Duration
}

func (m *stallMeter) run(ctx context.Context) {
	for {
		m.mu.Lock()
		m.stalled += m.lateness()
		m.lastTick = time.Now()
		m.mu.Unlock()

		select {
		case <-ctx.Done():
			return
		case <-time.After(stallTick):
		}
	}
}

// total includes a tick that is overdue, because after a stall the caller may run before the meter does.
func (m *stallMeter) total() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stalled + m.lateness()
}

func (m *stallMeter) lateness() time.Duration {
	if m.lastTick.IsZero() {
		return 0
	}
	return max(time.Since(m.lastTick)-stallTick, 0)
}
