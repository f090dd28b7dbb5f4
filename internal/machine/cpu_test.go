package machine

import (
	"fmt"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheShareFollowsTheBusyThreadAndTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := fstest.MapFS{"sys/fs/cgroup/cpu.max": {Data: []byte("max 100000\n")}}
		m := &CPUMeter{root: files}
		assert.InDelta(t, 1, m.Share(), 0)

		var ran, waited int
		runFor := func(minutes, waitPerRun int) (share float64) {
			for range 30 * minutes {
				time.Sleep(2 * time.Second)
				ran, waited = ran+1000, waited+1000*waitPerRun
				files["proc/self/task/1/schedstat"] = &fstest.MapFile{Data: fmt.Appendln(nil, ran, waited, 7)}
				files["proc/self/task/2/schedstat"] = &fstest.MapFile{Data: fmt.Appendln(nil, ran/100, ran, 7)}
				share = m.Share()
			}
			return share
		}
		assert.InDelta(t, 1, runFor(1, 0), 0.02)
		assert.InDelta(t, 0.1, runFor(3, 9), 0.02)
		files["sys/fs/cgroup/cpu.max"].Data = []byte("25000 100000\n")
		assert.InDelta(t, 0.25, runFor(3, 0), 0)
	})
}

func TestThisKernelCountsTheWaits(t *testing.T) {
	m := NewCPUMeter()
	assert.Positive(t, m.Share())
	assert.NotEmpty(t, m.previous)
}

func TestTheCollectorTakesMoreOfTheCPUAsTheRoomFills(t *testing.T) {
	for used, left := range map[float64]float64{0: 1, 0.35: 1, 0.78: 0.61, 1: 0.35, 14: 0.35} {
		assert.InDelta(t, left, LeftByCollector(used), 0.001, "with %v used", used)
	}
}
