package sim

import (
	"container/heap"
	"math/rand/v2"
	"time"
)

// epoch is the time of day at which every history starts.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// clock is virtual time, and the one source of chance.
type clock struct {
	now    time.Duration
	random *rand.Rand
	agenda agenda
	// planned numbers the tasks, so that those for one moment run in the order of their planning.
	planned int
}

type task struct {
	at    time.Duration
	order int
	run   func()
}

func (c *clock) at(at time.Duration, run func()) {
	c.planned++
	heap.Push(&c.agenda, &task{at: max(at, c.now), order: c.planned, run: run})
}

func (c *clock) after(wait time.Duration, run func()) { c.at(c.now+wait, run) }

// between draws a time.
func (c *clock) between(least, most time.Duration) time.Duration {
	return least + time.Duration(c.random.Int64N(int64(most-least)+1))
}

func (c *clock) runNextTask() {
	next := heap.Pop(&c.agenda).(*task)
	c.now = next.at
	next.run()
}

// agenda implements heap.Interface.
type agenda []*task

func (a *agenda) Len() int      { return len(*a) }
func (a *agenda) Swap(i, j int) { (*a)[i], (*a)[j] = (*a)[j], (*a)[i] }
func (a *agenda) Push(item any) { *a = append(*a, item.(*task)) }

func (a *agenda) Less(i, j int) bool {
	one, other := (*a)[i], (*a)[j]
	return one.at < other.at || (one.at == other.at && one.order < other.order)
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
