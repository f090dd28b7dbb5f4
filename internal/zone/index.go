package zone

import (
	"github.com/puzpuzpuz/xsync/v4"
)

// index maps names to immutable values. Get takes no lock. With 100,000 names a
// sync.Map would need twice the memory.
type index[V any] struct{ values *xsync.Map[string, V] }

// newIndex returns an empty index.
func newIndex[V any]() index[V] { return index[V]{xsync.NewMap[string, V]()} }

// Get returns the value for name, or the zero value.
func (x index[V]) Get(name string) V {
	value, _ := x.values.Load(name)
	return value
}

// Set stores a value, which must not change afterwards.
func (x index[V]) Set(name string, value V) { x.values.Store(name, value) }

// Delete removes name.
func (x index[V]) Delete(name string) { x.values.Delete(name) }
