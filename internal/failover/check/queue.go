package check

import "slices"

// queue has targets by when each is due. It implements heap.Interface.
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
