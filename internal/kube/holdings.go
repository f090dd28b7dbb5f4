package kube

import "time"

// holdings applies a resource's trimming and quota to the objects that one watcher reads.
type holdings[T Object[T]] struct {
	resource *Resource[T]
	zones    []string
	// ledger is nil if the resource has no quota.
	ledger *ledger
}

func newHoldings[T Object[T]](resource *Resource[T], zones []string, room *Room) holdings[T] {
	h := holdings[T]{resource: resource, zones: zones}
	if quota := resource.Quota; quota != nil {
		h.ledger = newLedger(quota.Ordinary, quota.Large)
		if room != nil && quota.SlotBytes > 0 {
			h.ledger.joinRoom(room, resource.Plural, quota.SlotBytes)
		}
	}
	return h
}

// enter returns what is to be kept of a new or changed object, or nil if it is over the quota.
func (h holdings[T]) enter(listed listedObject[T]) (kept T) {
	object := listed.Object
	if h.resource.Trim != nil {
		object = h.resource.Trim(object, h.zones)
	}
	if h.ledger == nil {
		return object
	}
	created, _ := time.Parse(time.RFC3339, listed.Created) // an object with no time is the oldest
	h.ledger.set(listed.Key, h.resource.Quota.hostOf(object), created.Unix(), h.resource.Quota.costOf(object))
	if !h.ledger.admits(listed.Key) {
		return kept
	}
	return object
}

// forget notes that an object is gone.
func (h holdings[T]) forget(key Key) {
	if h.ledger != nil {
		h.ledger.remove(key)
	}
}

// moveTo says which API server the objects are from. "" gives their room back.
func (h holdings[T]) moveTo(server string) {
	if h.ledger != nil {
		h.ledger.moveTo(server)
	}
}

// newLevel returns a channel that says when other watches have changed how much room there is, and fitRoom has to be called.
func (h holdings[T]) newLevel() <-chan struct{} {
	if h.ledger == nil {
		return nil
	}
	return h.ledger.share.newLevel
}

func (h holdings[T]) fitRoom() {
	if h.ledger != nil {
		h.ledger.fitRoom()
	}
}

// beginList is called before a list, and endList after one that is complete.
func (h holdings[T]) beginList() {
	if h.ledger != nil {
		h.ledger.markAllUnseen()
	}
}

// endList forgets the objects that the list did not have.
func (h holdings[T]) endList() {
	if h.ledger != nil {
		h.ledger.removeUnseen()
	}
}

func (q *Quota[T]) hostOf(object T) string {
	if q.Host == nil {
		return ""
	}
	return q.Host(object)
}

func (q *Quota[T]) costOf(object T) cost {
	takes := cost{slots: 1, bytesIfLarge: q.BytesIfLarge(object)}
	if q.Slots != nil {
		takes.slots = q.Slots(object)
	}
	return takes
}

// takeRefused returns the held objects that others have pushed over the quota since the last call.
func (h holdings[T]) takeRefused(held map[Key]T) (refused []Key) {
	if h.ledger == nil {
		return nil
	}
	for key := range h.ledger.takeEvicted() {
		if _, isHeld := held[key]; isHeld && !h.ledger.admits(key) {
			refused = append(refused, key)
		}
	}
	return refused
}

// lacksAdmitted reports whether an object that was refused, and so not kept, has room now.
func (h holdings[T]) lacksAdmitted(held map[Key]T) bool {
	return h.ledger != nil && h.ledger.admitted() > len(held)
}

// refusals says what is over the quota, or returns "".
func (h holdings[T]) refusals() string {
	if h.ledger == nil {
		return ""
	}
	return h.ledger.refusals(h.resource.Plural)
}

// listedObject is an object with the metadata that a quota goes by.
type listedObject[T any] struct {
	Key Key
	// Created is metadata.creationTimestamp.
	Created string
	Object  T
}

func listedFrom[T any](wire Wire[T]) listedObject[T] {
	header := wire.header()
	return listedObject[T]{Key: header.Key(), Created: header.Metadata.CreationTimestamp, Object: wire.Slim()}
}
