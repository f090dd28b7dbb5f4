package dtc

import "k8s.io/client-go/util/workqueue"

// taskKey stands for a task in the workqueue.
type taskKey struct {
	scope      string
	driftCheck bool
}

// taskOrder orders the tasks that are due. Drift checks go last, so that a failover
// does not wait for every other scope to be read. Otherwise the oldest goes first.
type taskOrder struct {
	urgent, driftChecks workqueue.Queue[taskKey]
	// pushed is signalled for each key, unless a signal is still waiting.
	pushed chan struct{}
}

func newTaskOrder() *taskOrder {
	return &taskOrder{
		urgent:      workqueue.DefaultQueue[taskKey](),
		driftChecks: workqueue.DefaultQueue[taskKey](),
		pushed:      make(chan struct{}, 1),
	}
}

func (o *taskOrder) Len() int { return o.urgent.Len() + o.driftChecks.Len() }

func (o *taskOrder) Touch(taskKey) {}

func (o *taskOrder) Push(key taskKey) {
	if key.driftCheck {
		o.driftChecks.Push(key)
	} else {
		o.urgent.Push(key)
	}
	select {
	case o.pushed <- struct{}{}:
	default:
	}
}

func (o *taskOrder) Pop() taskKey {
	if o.urgent.Len() > 0 {
		return o.urgent.Pop()
	}
	return o.driftChecks.Pop()
}
