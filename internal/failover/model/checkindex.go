package model

import (
	"hash/maphash"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// checkKey tells the checks of one host apart.
type checkKey struct {
	cluster *cluster
	probe   kube.Key
	request object.ProbeRequest
}

func keyOf(c *cluster, probe *object.Probe) checkKey {
	return checkKey{c, probe.Key, probe.Request}
}

func (c *check) key() checkKey { return keyOf(c.cluster, c.probe) }

// oldChecks hands a host's checks on to its next observation.
type oldChecks struct {
	inOrder []*check
	// byKey has those of inOrder that are not taken. It is made only once the order differs, which is seldom.
	byKey map[checkKey]*check
}

// take returns nil for a key that is new.
func (o *oldChecks) take(key checkKey) *check {
	if len(o.inOrder) == 0 {
		return nil
	}
	if o.byKey == nil {
		if first := o.inOrder[0]; first.key() == key {
			o.inOrder = o.inOrder[1:]
			return first
		}
		o.byKey = make(map[checkKey]*check, len(o.inOrder))
		for _, c := range o.inOrder {
			o.byKey[c.key()] = c
		}
	}
	defer delete(o.byKey, key)
	return o.byKey[key]
}

// left returns those that were not taken.
func (o *oldChecks) left() []*check {
	if o.byKey == nil {
		return o.inOrder
	}
	return slices.DeleteFunc(slices.Clone(o.inOrder), func(c *check) bool { return o.byKey[c.key()] != c })
}

// checksByRequest finds the checks that count a request's attempts. Most requests have one, and a gateway's
// connects can have thousands. A map would hold each request a second time.
type checksByRequest struct {
	seed    maphash.Seed
	entries *btree.BTreeG[requestEntry]
	added   int
}

type requestEntry struct {
	hash uint64
	// number orders the entries with one hash.
	number int
	check  *check
}

func newChecksByRequest() *checksByRequest {
	sortsBefore := func(a, b requestEntry) bool { return a.hash < b.hash || (a.hash == b.hash && a.number < b.number) }
	return &checksByRequest{seed: maphash.MakeSeed(), entries: btree.NewBTreeGOptions(sortsBefore, btree.Options{NoLocks: true})}
}

// attempts returns the request whose attempts the check counts.
func (c *check) attempts() object.ProbeRequest {
	if c.probe.Request.ConnectOnly {
		return c.probe.Request.Connect()
	}
	return c.probe.Request
}

func (x *checksByRequest) entryOf(c *check) requestEntry {
	return requestEntry{maphash.Comparable(x.seed, c.attempts()), c.number, c}
}

func (x *checksByRequest) add(c *check) {
	x.added++
	c.number = x.added
	x.entries.Set(x.entryOf(c))
}

func (x *checksByRequest) remove(c *check) { x.entries.Delete(x.entryOf(c)) }

func (x *checksByRequest) all() iter.Seq[*check] {
	return func(yield func(*check) bool) { x.entries.Scan(func(e requestEntry) bool { return yield(e.check) }) }
}

func (x *checksByRequest) of(request object.ProbeRequest) iter.Seq[*check] {
	hash := maphash.Comparable(x.seed, request)
	return func(yield func(*check) bool) {
		x.entries.Ascend(requestEntry{hash: hash}, func(e requestEntry) bool {
			return e.hash == hash && (e.check.attempts() != request || yield(e.check))
		})
	}
}
