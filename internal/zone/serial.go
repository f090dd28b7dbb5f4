package zone

import (
	"sync"
	"sync/atomic"
	"time"
)

// Serial gives SOA serials to the versions of a zone. A serial is the time of the
// change, so it also advances across restarts.
//
// A version's serial is settled only when a secondary may first see it. Versions
// that nobody saw use up no number, so a burst of changes cannot run far ahead
// of the clock and leave the serial lower after a restart.
//
// Zones of one name share a Serial, so that a reload never lowers it.
type Serial struct {
	// mu is taken by SOA queries and transfers, and never by a rebuild.
	mu sync.Mutex
	// last is the highest serial that has been handed out.
	last atomic.Uint32
}

// NewSerial returns a Serial that has handed out nothing.
func NewSerial() *Serial { return new(Serial) }

// handOut returns the newest version of a zone and its serial. No later version gets that serial.
func (s *Serial) handOut(newest *atomic.Pointer[version]) (*version, uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()

	// Reading the version under the lock keeps an older one from getting a higher serial.
	v := newest.Load()
	serial := s.peek(v)
	v.serial.Store(serial)
	s.last.Store(max(serial, s.last.Load()))
	return v, serial
}

// peek returns the serial that handOut would give to a version. It takes no lock.
func (s *Serial) peek(v *version) uint32 {
	// last is read first, because handOut stores it second.
	last := s.last.Load()
	if serial := v.serial.Load(); serial != 0 {
		return serial
	}
	return max(last+1, v.madeAt)
}

func serialOf(t time.Time) uint32 {
	return uint32(t.Unix()) //nolint:gosec // fits until 2106
}
