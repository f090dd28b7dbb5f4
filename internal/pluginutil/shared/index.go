package shared

import (
	"iter"

	"github.com/puzpuzpuz/xsync/v4"
)

// Index maps names to immutable values. Get takes no lock. With 100,000 names a
// sync.Map would need twice the memory.
type Index[V any] struct{ values *xsync.Map[string, V] }

// NewIndex returns an empty index.
func NewIndex[V any]() Index[V] { return Index[V]{xsync.NewMap[string, V]()} }

// Get returns the value for name, or the zero value.
func (x Index[V]) Get(name string) V {
	value, _ := x.values.Load(name)
	return value
}

// Set stores a value, which must not change afterwards.
func (x Index[V]) Set(name string, value V) { x.values.Store(name, value) }

// Delete removes name.
func (x Index[V]) Delete(name string) { x.values.Delete(name) }

// All yields every name and value, in no order.
func (x Index[V]) All() iter.Seq2[string, V] { return x.values.All() }
