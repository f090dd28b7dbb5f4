package write

import (
	"math/rand/v2"
	"slices"
)

// turnOrder is the workqueue.Queue of the turns that are due. First turns go before repeats, so that a mass failover
// reaches every object. Within each kind the order is random, so that replicas do not race for the same object.
type turnOrder[K comparable] struct {
	isRepeat        func(K) bool
	firsts, repeats []K
}

func (o *turnOrder[K]) Len() int { return len(o.firsts) + len(o.repeats) }

func (o *turnOrder[K]) Touch(K) {}

func (o *turnOrder[K]) Push(key K) {
	if o.isRepeat(key) {
		o.repeats = append(o.repeats, key)
	} else {
		o.firsts = append(o.firsts, key)
	}
}

func (o *turnOrder[K]) Pop() K {
	if len(o.firsts) > 0 {
		return removeRandom(&o.firsts)
	}
	return removeRandom(&o.repeats)
}

func removeRandom[K comparable](from *[]K) K {
	keys := *from
	i := rand.N(len(keys))
	last := len(keys) - 1
	picked := keys[i]
	keys[i] = keys[last]
	*from = slices.Delete(keys, last, last+1)
	return picked
}
