package check

import (
	"container/heap"
	"slices"
	"time"
)

// schedule has the targets that make attempts, by when each is due.
type schedule struct {
	// Each class is served before the next, so a backlog in one does not delay those before it.
	connects, actedOn, spare queue
}

func (s *schedule) queueOf(t *target) *queue {
	switch {
	case t.isGatewayConnect():
		return &s.connects
	case t.plan.Spare:
		return &s.spare
	}
	return &s.actedOn
}

func (s *schedule) add(t *target, due time.Time) {
	t.due = due
	heap.Push(s.queueOf(t), t)
}

func (s *schedule) remove(t *target) { heap.Remove(s.queueOf(t), t.position) }

func (s *schedule) move(t *target, due time.Time) {
	t.due = due
	heap.Fix(s.queueOf(t), t.position)
}

// firstDue returns the first of the queues' targets that is due, or else the next that will be, or nil.
func firstDue(queues []queue, now time.Time) *target {
	var next *target
	for _, q := range queues {
		if len(q) == 0 {
			continue
		}
		if !q[0].due.After(now) {
			return q[0]
		}
		if next == nil || q[0].due.Before(next.due) {
			next = q[0]
		}
	}
	return next
}

// queue implements heap.Interface.
type queue []*target

func (q *queue) Len() int           { return len(*q) }
func (q *queue) Less(i, j int) bool { return (*q)[i].due.Before((*q)[j].due) }

func (q *queue) Swap(i, j int) {
	targets := *q
	targets[i], targets[j] = targets[j], targets[i]
	targets[i].position = i
	targets[j].position = j
}

func (q *queue) Push(item any) {
	t := item.(*target)
	t.position = len(*q)
	*q = append(*q, t)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	t := (*q)[last]
	t.position = notScheduled
	*q = slices.Delete(*q, last, last+1)
	return t
}
