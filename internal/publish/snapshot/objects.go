package snapshot

import (
	"iter"

	"github.com/tidwall/btree"

	"example.com/coredns-activegroups/internal/kube"
)

// objectSet has a watch's objects in order of key. It takes a quarter of the memory of a map,
// and a copy takes none until one of the two changes.
type objectSet[T any] struct {
	tree *btree.BTreeG[keyed[T]]
	// keyIn is as in object.Kind.
	keyIn func(T) *kube.Key
}

// keyed is an object with its key. Where the object has the key as a field, key points to that.
type keyed[T any] struct {
	key    *kube.Key
	object T
}

func newObjectSet[T any](keyIn func(T) *kube.Key) objectSet[T] {
	hasLowerKey := func(a, b keyed[T]) bool { return a.key.Compare(*b.key) < 0 }
	return objectSet[T]{tree: btree.NewBTreeGOptions(hasLowerKey, btree.Options{NoLocks: true}), keyIn: keyIn}
}

func (s objectSet[T]) set(key kube.Key, object T) {
	if s.keyIn != nil && *s.keyIn(object) == key {
		s.tree.Set(keyed[T]{s.keyIn(object), object})
	} else {
		s.tree.Set(keyed[T]{new(key), object})
	}
}

func (s objectSet[T]) delete(key kube.Key) { s.tree.Delete(keyed[T]{key: &key}) }

func (s objectSet[T]) has(key kube.Key) bool {
	_, found := s.tree.Get(keyed[T]{key: &key})
	return found
}

// clone returns a set that may be read while s changes.
func (s objectSet[T]) clone() objectSet[T] { return objectSet[T]{tree: s.tree.Copy(), keyIn: s.keyIn} }

func (s objectSet[T]) inOrder() iter.Seq2[kube.Key, T] {
	return func(yield func(kube.Key, T) bool) {
		s.tree.Scan(func(item keyed[T]) bool { return yield(*item.key, item.object) })
	}
}
