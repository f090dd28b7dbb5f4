// Package machine says how much memory, how many sockets and how much CPU this process can count on.
package machine

import (
	"math"
	"runtime/debug"
	"syscall"
)

// outsideHeap is the least that counts against a container's limit and not against Go's: the program's own pages, and the kernel's sockets.
const outsideHeap = 36 << 20

// Memory is GOMEMLIMIT as the process was given it, in bytes, or math.MaxInt64. The shipped manifests set it to the container's limit.
var Memory = debug.SetMemoryLimit(-1)

// LeaveRoomOutsideHeap has the garbage collector keep the whole process within Memory.
func LeaveRoomOutsideHeap() {
	if Memory != math.MaxInt64 {
		// With more memory, more checks may hang at once, and each holds a socket.
		debug.SetMemoryLimit(max(Memory-max(outsideHeap, Memory/6), Memory/2))
	}
}

// RoomForObjects returns the bytes of some memory that hosts may take. The rest is for an empty server, for checks that hang, and for garbage.
func RoomForObjects(memory int64) int {
	const emptyServer = outsideHeap + 4<<20
	return int(max((memory-emptyServer)/5*3, memory/8))
}

// LeftByCollector returns the part of the CPU that the garbage collector leaves in a mass failure, when some part of
// RoomForObjects is used. The less room is free, the more often it runs. The figures are fitted to the benchmark.
func LeftByCollector(roomUsed float64) float64 {
	const leftWhenFull, plentyUsed = 0.35, 0.45
	return min(1, leftWhenFull+(1-leftWhenFull)*max(1-roomUsed, 0)/(1-plentyUsed))
}

// OpenFiles returns how many files and sockets the process may have.
func OpenFiles() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32)) //nolint:gosec // min keeps it in range
}
