package check

import (
	"container/heap"
	"slices"
	"time"
)

// ticket is what a queue keeps in each of its items.
type ticket struct {
	due time.Time
	// position is the item's index in the queue.
	position int
}

func (t *ticket) inQueue() *ticket { return t }

// queue has items by when each is due. Its exported methods are for package heap.
type queue[T interface{ inQueue() *ticket }] []T

func (q *queue[T]) add(item T)    { heap.Push(q, item) }
func (q *queue[T]) remove(item T) { heap.Remove(q, item.inQueue().position) }

func (q *queue[T]) reschedule(item T, due time.Time) {
	item.inQueue().due = due
	heap.Fix(q, item.inQueue().position)
}

func (q *queue[T]) Len() int           { return len(*q) }
func (q *queue[T]) Less(i, j int) bool { return (*q)[i].inQueue().due.Before((*q)[j].inQueue().due) }

func (q *queue[T]) Swap(i, j int) {
	items := *q
	items[i], items[j] = items[j], items[i]
	items[i].inQueue().position = i
	items[j].inQueue().position = j
}

func (q *queue[T]) Push(item any) {
	item.(T).inQueue().position = len(*q)
	*q = append(*q, item.(T))
}

func (q *queue[T]) Pop() any {
	last := len(*q) - 1
	item := (*q)[last]
	*q = slices.Delete(*q, last, last+1)
	return item
}
