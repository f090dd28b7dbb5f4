package nudge

import (
	"math/rand/v2"
	"slices"

	"k8s.io/client-go/util/workqueue"
)

// attempt is one planned nudge. Its fields never change, so the queue reads them without the Nudger's lock.
type attempt struct {
	record  *laggingRecord
	isRetry bool
}

func newQueue() workqueue.TypedDelayingInterface[*attempt] {
	due := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[*attempt]{Queue: new(attemptOrder)})
	return workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[*attempt]{Queue: due})
}

// attemptOrder orders the attempts that are due. First nudges go before retries, so
// that a mass failover reaches every record. Within each kind the order is random,
// so that replicas with the same backlog do not race for the same record.
type attemptOrder struct{ firsts, retries []*attempt }

func (o *attemptOrder) Len() int { return len(o.firsts) + len(o.retries) }

func (o *attemptOrder) Touch(*attempt) {}

func (o *attemptOrder) Push(due *attempt) {
	if due.isRetry {
		o.retries = append(o.retries, due)
	} else {
		o.firsts = append(o.firsts, due)
	}
}

func (o *attemptOrder) Pop() *attempt {
	if len(o.firsts) > 0 {
		return removeRandom(&o.firsts)
	}
	return removeRandom(&o.retries)
}

func removeRandom(from *[]*attempt) *attempt {
	attempts := *from
	i := rand.N(len(attempts))
	last := len(attempts) - 1
	picked := attempts[i]
	attempts[i] = attempts[last]
	*from = slices.Delete(attempts, last, last+1)
	return picked
}
