package check

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/failover/policy"
)

const (
	stallTick = 100 * time.Millisecond
	// mostWaits is how often an attempt needs a core: to connect, twice in a handshake, and to read the reply.
	// A lookup or a redirect takes as many again.
	mostWaits = 8
	// stallMemory is longer than any attempt is given.
	stallMemory = 2 * policy.LongestReplyLimit
)

// stallMeter notes the times for which this process was ready to run and did
// not, as when it is throttled or its node is overloaded. It finds that out by
// how late a regular timer is.
type stallMeter struct {
	mu       sync.Mutex
	lastTick time.Time
	// stalls is oldest first.
	stalls []stall
}

type stall struct {
	ended  time.Time
	length time.Duration
}

func (m *stallMeter) run(ctx context.Context) {
	for {
		m.tick(time.Now())
		select {
		case <-ctx.Done():
			return
		case <-time.After(stallTick):
		}
	}
}

func (m *stallMeter) tick(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stalls = slices.DeleteFunc(append(m.stalls, m.running(now)), func(s stall) bool {
		return s.length < stallTick/10 || now.Sub(s.ended) > stallMemory
	})
	m.lastTick = now
}

// running returns by how much the next tick is overdue. After a stall an attempt may run before the meter does.
func (m *stallMeter) running(now time.Time) stall {
	if m.lastTick.IsZero() {
		return stall{}
	}
	return stall{ended: now, length: max(now.Sub(m.lastTick)-stallTick, 0)}
}

// lostSince returns the most time that an attempt can have lost. It loses none to a stall during which it only waits for
// the other side. If every stall counted, a server that is busy with a mass failure would not believe its own timeouts.
func (m *stallMeter) lostSince(started time.Time) (lost time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var longest [mostWaits]time.Duration
	consider := func(s stall) {
		shortest := slices.Index(longest[:], slices.Min(longest[:]))
		longest[shortest] = max(longest[shortest], min(s.length, s.ended.Sub(started)))
	}
	consider(m.running(time.Now()))
	for _, s := range m.stalls {
		consider(s)
	}
	for _, length := range longest {
		lost += length
	}
	return lost
}
