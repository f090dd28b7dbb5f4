package process

import (
	"context"
	"slices"
	"sync"
)

// Pool keeps one running value per key for as long as anyone holds it. A
// reload acquires before the old configuration releases, so whatever did not
// change keeps running with its state.
type Pool[K comparable, V any] struct {
	mu      sync.Mutex
	entries []*entry[K, V]
}

type entry[K comparable, V any] struct {
	key     K
	value   V
	holders int
	stop    context.CancelFunc
}

// Acquire returns the value for key and holds it until ctx ends. If there is
// none, start makes it, with a context that ends after the last holder's.
func (p *Pool[K, V]) Acquire(ctx context.Context, key K, start func(context.Context) V) V {
	p.mu.Lock()
	defer p.mu.Unlock()

	i := slices.IndexFunc(p.entries, func(e *entry[K, V]) bool { return e.key == key })
	if i < 0 {
		life, stop := context.WithCancel(context.WithoutCancel(ctx)) //nolint:gosec // release calls stop
		i = len(p.entries)
		p.entries = append(p.entries, &entry[K, V]{key: key, value: start(life), stop: stop})
	}
	e := p.entries[i]
	e.holders++
	context.AfterFunc(ctx, func() { p.release(e) })
	return e.value
}

func (p *Pool[K, V]) release(e *entry[K, V]) {
	p.mu.Lock()
	defer p.mu.Unlock()

	e.holders--
	if e.holders == 0 {
		p.entries = slices.DeleteFunc(p.entries, func(other *entry[K, V]) bool { return other == e })
		e.stop()
	}
}

// Values returns the running values, oldest first.
func (p *Pool[K, V]) Values() []V {
	p.mu.Lock()
	defer p.mu.Unlock()

	values := make([]V, len(p.entries))
	for i, e := range p.entries {
		values[i] = e.value
	}
	return values
}
