package kube

import (
	"math"
	"math/bits"
	"sync"

	"github.com/tidwall/btree"
)

// Room is the memory that the objects of all watches share. When they ask for more, the objects of one kind in one namespace
// of one cluster may take only so much, which is the level. So the largest namespaces lose their newest, and no other loses any.
type Room struct {
	bytes int
	// hostBytes is what each host takes besides its objects.
	hostBytes int
	ages      hostAges

	mu      sync.Mutex
	tenants map[tenant]map[*ledger]int
	// asked has what each ledger asks for.
	asked map[*ledger]int
	// bySize counts the tenants of each size. There are far fewer sizes than there can be tenants.
	bySize btree.Map[int, int]
	total  int
	level  int
}

// tenant is the objects of one kind and class in one namespace of one cluster. A reload may have two watches of them for a moment, which count as one.
type tenant struct {
	server, plural, namespace string
	isLarge                   bool
}

// levelBits is how exact the level is. It must not change with every object, because each change has watches made again.
const levelBits = 7

// NewRoom returns one of some bytes, of which each host takes hostBytes.
func NewRoom(bytes, hostBytes int) *Room {
	return &Room{
		bytes: bytes, hostBytes: hostBytes, ages: newHostAges(),
		tenants: map[tenant]map[*ledger]int{}, asked: map[*ledger]int{}, level: math.MaxInt,
	}
}

// Use returns the part of the room that is asked for. It is above 1 while objects are refused.
func (r *Room) Use() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return float64(r.totalWithHosts()) / float64(r.bytes)
}

func (r *Room) totalWithHosts() int { return r.total + r.hostBytes*r.ages.count() }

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
	if r.asked[l] += bytes - r.tenants[t][l]; r.asked[l] == 0 {
		delete(r.asked, l)
	}
	if r.tenants[t][l] = bytes; bytes == 0 {
		delete(r.tenants[t], l)
	}
	after := r.sizeOf(t)
	if after == 0 {
		delete(r.tenants, t)
	}
	r.countTenant(before, -1)
	r.countTenant(after, 1)
	r.setLevel(r.fairLevel())
}

func (r *Room) countTenant(size, n int) {
	count, _ := r.bySize.Get(size)
	if r.total += n * size; size == 0 || count+n == 0 {
		r.bySize.Delete(size)
	} else {
		r.bySize.Set(size, count+n)
	}
}

// fairLevel returns what is left when the smaller tenants have all that they ask for, in equal parts.
func (r *Room) fairLevel() int {
	whole := r.totalWithHosts()
	if whole <= r.bytes || r.total == 0 {
		return math.MaxInt
	}
	// Hosts are taken to need the same part of what is admitted as of what is asked for.
	left, tenants := min(int(float64(r.bytes)*(float64(r.total)/float64(whole))+0.5), r.total-1), len(r.tenants)
	r.bySize.Scan(func(size, count int) bool {
		if size > left/tenants {
			return false
		}
		left, tenants = left-size*count, tenants-count
		return true
	})
	level := left / tenants
	inexact := max(bits.Len(uint(level))-levelBits, 0)
	return level >> inexact << inexact
}

func (r *Room) setLevel(level int) {
	if level == r.level {
		return
	}
	r.wakeAbove(min(level, r.level))
	r.level = level
}

// wakeThoseThatRefuse is for when the order of objects has changed.
func (r *Room) wakeThoseThatRefuse() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wakeAbove(r.level)
}

// wakeAbove wakes the ledgers that may have a tenant above a level.
func (r *Room) wakeAbove(level int) {
	for l, bytes := range r.asked {
		if bytes > level {
			l.wake()
		}
	}
}
