package machine

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"sync"
	"time"
)

// cpuMemory is roughly how far back the share goes.
const cpuMemory = 30 * time.Second

// CPUMeter finds how much of a core the process would get if it had work. The kernel counts for each thread how long it
// has run, and how long it has had to wait for a core meanwhile. That shows a full node before any check is late.
type CPUMeter struct {
	root fs.FS

	mu       sync.Mutex
	readAt   time.Time
	previous map[string]threadTime
	// ran is the recent running time, and ranFreely the same with each thread's weighed by how little it has waited.
	ran, ranFreely float64
}

type threadTime struct{ ran, waited float64 }

// NewCPUMeter returns one for this process.
func NewCPUMeter() *CPUMeter { return &CPUMeter{root: os.DirFS("/")} }

// Share returns a number of cores above 0, and at most 1. It is 1 where the kernel does not say.
func (m *CPUMeter) Share() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.read(time.Now())
	share := 1.0
	if m.ran > 0 {
		share = m.ranFreely / m.ran
	}
	var quota, period float64
	if limit, err := fs.ReadFile(m.root, "sys/fs/cgroup/cpu.max"); err == nil {
		// With no limit, the quota is the word "max".
		if _, err := fmt.Sscan(string(limit), &quota, &period); err == nil && quota > 0 {
			share = min(share, quota/period)
		}
	}
	return share
}

func (m *CPUMeter) read(now time.Time) {
	kept := math.Exp(-now.Sub(m.readAt).Seconds() / cpuMemory.Seconds())
	m.ran, m.ranFreely, m.readAt = m.ran*kept, m.ranFreely*kept, now

	threads, _ := fs.Glob(m.root, "proc/self/task/*/schedstat") // the pattern is good
	current := make(map[string]threadTime, len(threads))
	for _, thread := range threads {
		var total threadTime
		text, _ := fs.ReadFile(m.root, thread) // the thread may have ended
		if _, err := fmt.Sscan(string(text), &total.ran, &total.waited); err != nil {
			continue
		}
		current[thread] = total
		// Weighing by the running time leaves out the helper threads, which mostly wait for the busy one.
		if ran, waited := total.ran-m.previous[thread].ran, total.waited-m.previous[thread].waited; ran > 0 && waited >= 0 {
			m.ran += ran
			m.ranFreely += ran * ran / (ran + waited)
		}
	}
	m.previous = current
}
