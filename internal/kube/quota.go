package kube

import (
	"fmt"
	"math"

	"github.com/tidwall/btree"
)

// Quota bounds what one namespace, and one cluster, may add of one kind of object.
// Ordinary objects are counted, and large ones are weighed, so neither crowds the other out.
type Quota[T any] struct {
	// BytesIfLarge returns the memory that a large object takes, or 0 for an ordinary one.
	BytesIfLarge func(T) int
	// Slots, if set, returns as how many objects an ordinary one counts.
	Slots func(T) int
	// SlotBytes is the memory that one such takes in all of the server. A kind that has none takes no part of the Room.
	SlotBytes int
	// Host, if set, returns the host that an object is about. In the Room, a host's objects count as created with its oldest.
	Host func(T) string
	// Ordinary is in objects, and Large in bytes.
	Ordinary, Large Allowance
}

// Allowance is one limit of a Quota.
type Allowance struct{ Namespace, Cluster int }

// mostRefused is how many refused objects an account remembers. Newer ones are found again by a later list.
const mostRefused = 10_000

// cost is what an object takes of a quota.
type cost struct{ slots, bytesIfLarge int }

// amount is in the unit of the object's class. No allowance is near the most that it can be.
func (c cost) amount() int32 {
	amount := c.slots
	if c.bytesIfLarge > 0 {
		amount = c.bytesIfLarge
	}
	return int32(min(amount, math.MaxInt32)) //nolint:gosec // min keeps it in range
}

// ledger decides which objects are within a quota: the oldest that fit. That depends only on
// which objects exist, and not on the order of their arrival, so every replica refuses the same ones.
type ledger struct {
	// entries is ordered by key. A map would hold each key a second time.
	entries         *btree.BTreeG[*entry]
	ordinary, large *class
	// evicted has the objects that have lost their place since takeEvicted. They may have got it back.
	evicted map[Key]struct{}
	// near is where in entries the last search ended. Lists come in order, so the next ends close by.
	near btree.PathHint
	// sought saves each search an entry of its own.
	sought entry
	share  share
}

// entry is all that is kept of a refused object.
type entry struct {
	key Key
	// created is in seconds, as the API gives it.
	created int64
	host    hostID
	cost    int32
	isLarge bool
	// isSeen is set if the object has been seen since the last list began.
	isSeen bool
}

func hasLowerKey(a, b *entry) bool { return a.key.Compare(b.key) < 0 }

func isOlder(a, b *entry) bool {
	if a.created != b.created {
		return a.created < b.created
	}
	return hasLowerKey(a, b)
}

// class is the ordinary objects, or the large ones. Only those that fit their namespace's account enter the cluster's.
type class struct {
	allowance Allowance
	// namespaceLimit is the allowance's, or less while the Room is short.
	namespaceLimit int
	describe       func(limit int) string
	cluster        *account
	namespaces     map[string]*account
	// full has the namespaces whose accounts refuse something.
	full btree.Set[string]
}

func newLedger(ordinary, large Allowance) *ledger {
	l := &ledger{entries: btree.NewBTreeGOptions(hasLowerKey, btree.Options{NoLocks: true}), evicted: map[Key]struct{}{}}
	l.ordinary = l.newClass(ordinary, func(limit int) string { return fmt.Sprintf("%d objects", limit) })
	l.large = l.newClass(large, func(limit int) string { return fmt.Sprintf("%d MiB in large objects", limit>>20) })
	return l
}

func (l *ledger) newClass(allowance Allowance, describe func(int) string) *class {
	ignore := func(*entry) {}
	noteEviction := func(e *entry) { l.evicted[e.key] = struct{}{} }
	return &class{
		allowance:      allowance,
		namespaceLimit: allowance.Namespace,
		describe:       describe,
		cluster:        newAccount(allowance.Cluster, ignore, noteEviction),
		namespaces:     map[string]*account{},
	}
}

// find returns an object's entry, or nil.
func (l *ledger) find(key Key) *entry {
	l.sought.key = key
	e, _ := l.entries.GetHint(&l.sought, &l.near)
	return e
}

func (l *ledger) classOf(e *entry) *class {
	if e.isLarge {
		return l.large
	}
	return l.ordinary
}

// set enters a new or changed object.
func (l *ledger) set(key Key, host string, created int64, takes cost) {
	e := &entry{key: key, created: created, cost: takes.amount(), isLarge: takes.bytesIfLarge > 0, isSeen: true}
	l.joinHost(e, host)
	if old := l.find(key); old != nil {
		old.isSeen = true
		if *old == *e {
			l.leaveHost(e)
			return
		}
		l.remove(key)
	}
	l.entries.SetHint(e, &l.near)
	c := l.classOf(e)
	c.add(e)
	l.askForRoom(c, key.Namespace)
	l.forgetNewestRefused(c.namespaces[key.Namespace])
	l.forgetNewestRefused(c.cluster)
}

func (l *ledger) forgetNewestRefused(a *account) {
	for a.refused.Len() > mostRefused {
		newest, _ := a.refused.Max()
		l.remove(newest.key)
	}
}

func (l *ledger) remove(key Key) {
	if e := l.find(key); e != nil {
		l.entries.DeleteHint(e, &l.near)
		l.classOf(e).remove(e)
		l.leaveHost(e)
		l.askForRoom(l.classOf(e), key.Namespace)
	}
}

func (l *ledger) markAllUnseen() {
	l.entries.Scan(func(e *entry) bool {
		e.isSeen = false
		return true
	})
}

func (l *ledger) removeUnseen() {
	for _, e := range l.entries.Items() {
		if !e.isSeen {
			l.remove(e.key)
		}
	}
}

func (l *ledger) admits(key Key) bool {
	e := l.find(key)
	return e != nil && l.classOf(e).cluster.admits(e)
}

// admitted counts the objects that are within the quota.
func (l *ledger) admitted() int {
	return l.ordinary.cluster.admitted.Len() + l.large.cluster.admitted.Len()
}

// takeEvicted returns the objects that may have been refused since the last call.
func (l *ledger) takeEvicted() map[Key]struct{} {
	evicted := l.evicted
	if len(evicted) == 0 {
		return nil
	}
	l.evicted = map[Key]struct{}{}
	return evicted
}

// refusals says what is refused, or returns "". It names no count, so that it stays the same while more objects come.
func (l *ledger) refusals(plural string) string {
	return joinSentences(l.ordinary.refusals(plural), l.large.refusals(plural))
}

func (c *class) add(e *entry) {
	namespace := e.key.Namespace
	if c.namespaces[namespace] == nil {
		c.namespaces[namespace] = newAccount(c.namespaceLimit, c.cluster.add, c.cluster.remove)
	}
	c.namespaces[namespace].add(e)
	c.noteState(namespace)
}

func (c *class) remove(e *entry) {
	c.namespaces[e.key.Namespace].remove(e)
	c.noteState(e.key.Namespace)
}

func (c *class) setNamespaceLimit(limit int) {
	c.namespaceLimit = min(limit, c.allowance.Namespace)
	for namespace, a := range c.namespaces {
		a.limit = c.namespaceLimit
		a.settle()
		c.noteState(namespace)
	}
}

func (c *class) noteState(namespace string) {
	a := c.namespaces[namespace]
	if a.refused.Len() > 0 {
		c.full.Insert(namespace)
		return
	}
	c.full.Delete(namespace)
	if a.admitted.Len() == 0 {
		delete(c.namespaces, namespace)
	}
}

func (c *class) refusals(plural string) string {
	var ofNamespaces, ofCluster string
	if namespace, found := c.full.Min(); found {
		first, _ := c.namespaces[namespace].refused.Min()
		limit := "quota of " + c.describe(c.allowance.Namespace)
		if c.namespaceLimit < c.allowance.Namespace {
			limit = "share of this server's memory"
		}
		ofNamespaces = fmt.Sprintf("the %s of namespace %s are over its %s, so %s and newer ones are ignored", plural, namespace, limit, first.key)
	}
	if c.full.Len() > 1 {
		ofNamespaces += fmt.Sprintf(" (namespaces over that quota: %d)", c.full.Len())
	}
	if first, found := c.cluster.refused.Min(); found {
		ofCluster = fmt.Sprintf("the %s are over the cluster's quota of %s, so %s and newer ones are ignored",
			plural, c.describe(c.allowance.Cluster), first.key)
	}
	return joinSentences(ofNamespaces, ofCluster)
}

func joinSentences(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}
