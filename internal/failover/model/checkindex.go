package model

import (
	"cmp"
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
	tree *btree.BTreeG[*check]
	// sought saves each search a check of its own, and added numbers the others.
	sought *check
	added  int
}

func newChecksByRequest() *checksByRequest {
	sortsBefore := func(a, b *check) bool {
		one, other := a.attempts(), b.attempts()
		return cmp.Or(one.Compare(&other), cmp.Compare(a.number, b.number)) < 0
	}
	return &checksByRequest{tree: btree.NewBTreeGOptions(sortsBefore, btree.Options{NoLocks: true}), sought: &check{probe: new(object.Probe)}}
}

// attempts returns the request whose attempts the check counts.
func (c *check) attempts() object.ProbeRequest {
	if c.probe.Request.ConnectOnly {
		return c.probe.Request.Connect()
	}
	return c.probe.Request
}

func (x *checksByRequest) add(c *check) {
	x.added++
	c.number = x.added
	x.tree.Set(c)
}

func (x *checksByRequest) remove(c *check) { x.tree.Delete(c) }

func (x *checksByRequest) all() iter.Seq[*check] { return x.tree.Scan }

func (x *checksByRequest) of(request object.ProbeRequest) iter.Seq[*check] {
	return func(yield func(*check) bool) {
		x.sought.probe.Request = request
		x.tree.Ascend(x.sought, func(c *check) bool { return c.attempts() == request && yield(c) })
	}
}
