package shared

import (
	"iter"
	"sync"
)

// Index maps names to immutable values. Get takes no lock, and a write costs
// the same however many names there are.
type Index[V any] struct{ values sync.Map }

// Get returns the value for name, or nil.
func (x *Index[V]) Get(name string) *V {
	stored, _ := x.values.Load(name)
	value, _ := stored.(*V)
	return value
}

// Set stores a value, which must not change afterwards.
func (x *Index[V]) Set(name string, value *V) { x.values.Store(name, value) }

// Delete removes name.
func (x *Index[V]) Delete(name string) { x.values.Delete(name) }

// All yields every name and value, in no order.
func (x *Index[V]) All() iter.Seq2[string, *V] {
	return func(yield func(string, *V) bool) {
		for name, value := range x.values.Range {
			if !yield(name.(string), value.(*V)) {
				return
			}
		}
	}
}
