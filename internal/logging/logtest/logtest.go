// Package logtest captures the log, for unit tests of code that logs from its own goroutines.
package logtest

import (
	"log"
	"strings"
	"sync"
	"testing"
)

// Log is what has been logged. Any goroutine may use it.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

// Capture takes the process's log until the test ends.
func Capture(t *testing.T) *Log {
	captured := new(Log)
	old := log.Writer()
	log.SetOutput(captured)
	t.Cleanup(func() { log.SetOutput(old) })
	return captured
}

// Write implements io.Writer.
func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
