package kube

import (
	"cmp"
	"path"

	"example.com/coredns-activegroups/internal/pluginutil/shared"
)

// Key names an object within its cluster and kind.
type Key struct{ Namespace, Name string }

func (k Key) String() string { return k.Namespace + "/" + k.Name }

// Compare orders keys by namespace, then name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name))
}

// Object is the slim, immutable form in which an API object is kept.
type Object[T any] interface {
	comparable
	// Equal objects are not passed on, so changes to fields that the slim form
	// leaves out cost only their decoding.
	Equal(other T) bool
}

// Wire is an object's JSON form. It embeds Header.
type Wire[T any] interface {
	Slim() T
	header() *Header
}

// Header is what all objects have in common, and what a Status has instead.
type Header struct {
	Metadata struct {
		Namespace         string            `json:"namespace"`
		Name              string            `json:"name"`
		UID               string            `json:"uid"`
		ResourceVersion   string            `json:"resourceVersion"`
		DeletionTimestamp string            `json:"deletionTimestamp"`
		Labels            map[string]string `json:"labels"`
		Annotations       map[string]string `json:"annotations"`
		OwnerReferences   []struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"ownerReferences"`
	} `json:"metadata"`

	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (h *Header) header() *Header { return h }

// Key returns the object's key.
func (h *Header) Key() Key { return Key{Namespace: h.Metadata.Namespace, Name: h.Metadata.Name} }

// Resource is a kind of namespaced object.
type Resource[T Object[T]] struct {
	// Prefix is the path of the group and version.
	Prefix  string
	Plural  string
	NewWire func() Wire[T]

	feeds shared.Pool[feedKey, *Feed[T]]
}

// Path returns the URL path of an object or, with no name, of a collection.
func (r *Resource[T]) Path(key Key) string {
	if key.Namespace == "" {
		return path.Join(r.Prefix, r.Plural)
	}
	return path.Join(r.Prefix, "namespaces", key.Namespace, r.Plural, key.Name)
}

// Decode reads one object.
func (r *Resource[T]) Decode(data []byte) (T, error) {
	wire := r.NewWire()
	err := unmarshal(data, wire)
	return wire.Slim(), err
}
