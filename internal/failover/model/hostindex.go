package model

import (
	"cmp"

	"github.com/tidwall/btree"
)

// hostIndex finds the hosts that have a key. Most keys have one host and some have
// thousands. One tree serves both, where a map for each key would take much more memory.
type hostIndex[K cmp.Ordered] struct{ entries *btree.BTreeG[hostEntry[K]] }

type hostEntry[K cmp.Ordered] struct {
	key  K
	name string
	host *host
}

func newHostIndex[K cmp.Ordered]() hostIndex[K] {
	sortsBefore := func(a, b hostEntry[K]) bool {
		if a.key != b.key {
			return a.key < b.key
		}
		return a.name < b.name
	}
	return hostIndex[K]{btree.NewBTreeGOptions(sortsBefore, btree.Options{NoLocks: true})}
}

func (x hostIndex[K]) add(key K, h *host) { x.entries.Set(hostEntry[K]{key, h.name, h}) }

func (x hostIndex[K]) remove(key K, h *host) { x.entries.Delete(hostEntry[K]{key, h.name, h}) }

// first returns the lowest key with one of its hosts, or a nil host.
func (x hostIndex[K]) first() (K, *host) {
	entry, _ := x.entries.Min()
	return entry.key, entry.host
}

// addHostsTo adds a key's hosts to a set.
func (x hostIndex[K]) addHostsTo(set hostSet, key K) {
	x.entries.Ascend(hostEntry[K]{key: key}, func(entry hostEntry[K]) bool {
		if entry.key != key {
			return false
		}
		set.add(entry.host)
		return true
	})
}
