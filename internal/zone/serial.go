package zone

import (
	"sync/atomic"
	"time"
)

// Serial gives a zone's SOA serial, which is the present time in seconds. Servers
// need share nothing but a clock to agree on it: it cannot go back over a restart,
// or when a secondary's next query reaches another replica. The price is that a
// change has a serial of its own only from the next second on.
//
// Zones of one name share a Serial, so that it does not go back even if the clock does.
type Serial struct{ highest atomic.Uint32 }

// NewSerial returns a Serial that has given out nothing.
func NewSerial() *Serial { return new(Serial) }

func (s *Serial) now() uint32 {
	clock := uint32(time.Now().Unix()) //nolint:gosec // fits until 2106
	for {
		highest := s.highest.Load()
		if clock <= highest {
			return highest
		}
		if s.highest.CompareAndSwap(highest, clock) {
			return clock
		}
	}
}

// UntilNextSerial returns how long it is until the serial advances.
func UntilNextSerial() time.Duration {
	now := time.Now()
	return now.Truncate(time.Second).Add(time.Second).Sub(now)
}
