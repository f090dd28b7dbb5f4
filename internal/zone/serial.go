package zone

import (
	"sync"
	"sync/atomic"
	"time"
)

// Serial is a zone's SOA serial. It is the time of the last change, so it also
// advances across restarts.
type Serial struct {
	current atomic.Uint32
	// observed is set once a secondary may hold the current value.
	observed atomic.Bool
	mu       sync.Mutex
}

// NewSerial returns a serial that stands at the present time.
func NewSerial() *Serial {
	s := new(Serial)
	s.Advance()
	return s
}

// Advance marks a change. Within one second it steps only past a value that has
// been handed out, so that a burst of changes cannot run far ahead of the clock
// and leave the serial lower after a restart.
func (s *Serial) Advance() {
	s.mu.Lock()
	defer s.mu.Unlock()

	next := s.current.Load()
	if s.observed.Swap(false) {
		next++
	}
	s.current.Store(max(next, uint32(time.Now().Unix()))) //nolint:gosec // fits until 2106
}
