package kube

import (
	"math"
	"slices"
	"sync"
)

// Room is the memory that the objects of all watches share. When they ask for more, the objects of one kind in one namespace
// of one cluster may take only so much, which is the level. So the largest namespaces lose their newest, and no other loses any.
type Room struct {
	bytes int

	mu      sync.Mutex
	tenants map[tenant]map[*ledger]int
	total   int
	level   int
}

// tenant is the objects of one kind in one namespace of one cluster. A reload may have two watches of them for a moment, which count as one.
type tenant struct{ server, plural, namespace string }

// levelSteps keeps the level from changing with every object, because each change has watches made again.
const levelSteps = 512

// NewRoom returns one of some bytes.
func NewRoom(bytes int) *Room {
	return &Room{bytes: bytes, tenants: map[tenant]map[*ledger]int{}, level: math.MaxInt}
}

// Use returns the part of the room that is asked for. It is above 1 while objects are refused.
func (r *Room) Use() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return float64(r.total) / float64(r.bytes)
}

func (r *Room) currentLevel() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.level
}

func (r *Room) sizeOf(t tenant) (size int) {
	for _, bytes := range r.tenants[t] {
		size = max(size, bytes)
	}
	return size
}

// ask notes what a tenant's objects in one ledger would take, the refused ones included.
func (r *Room) ask(t tenant, l *ledger, bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.sizeOf(t)
	if r.tenants[t] == nil {
		r.tenants[t] = map[*ledger]int{}
	}
	if r.tenants[t][l] = bytes; bytes == 0 {
		delete(r.tenants[t], l)
	}
	after := r.sizeOf(t)
	if after == 0 {
		delete(r.tenants, t)
	}
	r.total += after - before

	isOver, step := r.total > r.bytes, max(r.bytes/levelSteps, 1)
	switch {
	case !isOver:
		r.setLevel(math.MaxInt)
	case min(before, after)-step <= r.level:
		// What a tenant asks for beyond the level bears on no other.
		r.setLevel(max(r.fairLevel()/step*step, step))
	}
}

// fairLevel returns what is left when the smaller tenants have all that they ask for, in equal parts.
func (r *Room) fairLevel() int {
	sizes := make([]int, 0, len(r.tenants))
	for t := range r.tenants {
		sizes = append(sizes, r.sizeOf(t))
	}
	slices.Sort(sizes)
	left, level := r.bytes, 0
	for i, size := range sizes {
		if level = left / (len(sizes) - i); size > level {
			break
		}
		left -= size
	}
	return level
}

func (r *Room) setLevel(level int) {
	if level == r.level {
		return
	}
	for _, ledgers := range r.tenants {
		for l, bytes := range ledgers {
			if bytes > min(level, r.level) {
				l.wake()
			}
		}
	}
	r.level = level
}

// share is one ledger's part in a room. With no room, or a kind that takes none, it does nothing.
type share struct {
	room      *Room
	slotBytes int
	// tenant has no namespace.
	tenant tenant
	// level is the one that the accounts keep to, and newLevel is sent to when the room has another that bears on them.
	level    int
	newLevel chan struct{}
}

func (l *ledger) wake() {
	select {
	case l.share.newLevel <- struct{}{}:
	default:
	}
}

// askForRoom tells the room of a change in a namespace.
func (l *ledger) askForRoom(namespace string) {
	if l.share.room == nil {
		return
	}
	t, slots := l.share.tenant, 0
	t.namespace = namespace
	if a := l.ordinary.namespaces[namespace]; a != nil {
		slots = a.asked
	}
	l.share.room.ask(t, l, slots*l.share.slotBytes)
	l.fitRoom()
}

// fitRoom has every namespace keep to the room's level.
func (l *ledger) fitRoom() {
	s := &l.share
	if s.room == nil {
		return
	}
	select {
	case <-s.newLevel:
	default:
	}
	if level := s.room.currentLevel(); level != s.level {
		s.level = level
		l.ordinary.setNamespaceLimit(level / s.slotBytes)
	}
}

// moveTo makes the objects those of another API server or, given "", gives their room back.
func (l *ledger) moveTo(server string) {
	if l.share.room == nil {
		return
	}
	t := l.share.tenant
	l.share.tenant.server = server
	for t.namespace = range l.ordinary.namespaces {
		l.share.room.ask(t, l, 0)
		if server != "" {
			l.askForRoom(t.namespace)
		}
	}
}
