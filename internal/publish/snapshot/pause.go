package snapshot

import (
	"io"
	"time"
)

const (
	workBetweenPauses = time.Millisecond
	pause             = time.Millisecond
	// pausingTime keeps the file current on a busy server, where a pause lasts far longer than was asked.
	pausingTime = 2 * time.Second
)

// pausingWriter makes the goroutine that writes to it pause now and then. On one core, Go looks
// at the network only every 10 ms while a goroutine has work. A large file takes a second to
// write, and for so long every query and every event from a watch would wait for that look.
type pausingWriter struct {
	out     io.Writer
	resumed time.Time
	// until is when the pauses end.
	until time.Time
}

func newPausingWriter(out io.Writer, until time.Time) *pausingWriter {
	return &pausingWriter{out: out, resumed: time.Now(), until: until}
}

func (w *pausingWriter) Write(data []byte) (int, error) {
	if now := time.Now(); now.Sub(w.resumed) >= workBetweenPauses && now.Before(w.until) {
		time.Sleep(pause)
		w.resumed = time.Now()
	}
	return w.out.Write(data)
}
