package kube

import (
	"hash/maphash"
	"sync"
)

// hostAges makes each object as old as the oldest of its host, in any cluster. Otherwise a record that is made
// again, or one in a cluster that is added, would be the first to be refused, and a host in use would lose a site.
type hostAges struct {
	mu    sync.Mutex
	seed  maphash.Seed
	hosts map[hostID]hostAge
}

// hostID is a hash of a host's name, which takes far less memory. Two hosts with one hash would only share an age.
type hostID uint64

const noHost hostID = 0

type hostAge struct {
	created int64
	objects int
}

func newHostAges() hostAges { return hostAges{seed: maphash.MakeSeed(), hosts: map[hostID]hostAge{}} }

// join gives an entry its host, and the host's age. It reports whether the entry has made a known host older.
func (a *hostAges) join(e *entry, host string) (hasAgedOthers bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	e.host = hostID(maphash.String(a.seed, host) | 1)
	age, isKnown := a.hosts[e.host]
	if isKnown {
		e.created = min(e.created, age.created)
	}
	a.hosts[e.host] = hostAge{created: e.created, objects: age.objects + 1}
	return isKnown && e.created < age.created
}

func (a *hostAges) leave(e *entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	age := a.hosts[e.host]
	if age.objects--; age.objects == 0 {
		delete(a.hosts, e.host)
	} else {
		a.hosts[e.host] = age
	}
}

// of returns when an entry counts as created.
func (a *hostAges) of(e *entry) int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	if age, isKnown := a.hosts[e.host]; isKnown {
		return age.created
	}
	return e.created
}

func (a *hostAges) count() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.hosts)
}
