// Package tcplimit bounds the TCP connections that clients can make a server hold.
//
// At a limit it closes a stalled connection. Refusing the new one instead, as
// netutil.LimitListener does, would let stalled clients keep all others out.
package tcplimit

import (
	"net"
	"net/netip"
	"sync"
	"time"
)

// Limits are shared by all the listeners of a Limiter.
type Limits struct {
	// Open is how many connections may be open.
	Open int
	// Blocked is how many of them may be blocked in a write. Each of those holds a request and its reply.
	Blocked int
	// BlockedAfter is how long a write runs before it counts as blocked.
	BlockedAfter time.Duration
	// Closed, if set, is called for each connection that is closed to make room.
	Closed func()
}

// Limiter keeps the connections of its listeners within its limits.
type Limiter struct {
	limits Limits

	mu      sync.Mutex
	open    connSet
	blocked connSet
}

// New returns a limiter with no listener yet.
func New(limits Limits) *Limiter {
	return &Limiter{limits: limits, open: newConnSet(limits.Open), blocked: newConnSet(limits.Blocked)}
}

// Listener returns inner with its connections limited. A write that takes longer than
// writeTimeout closes its connection. With zero, deadlines are left to the caller.
func (l *Limiter) Listener(inner net.Listener, writeTimeout time.Duration) net.Listener {
	return &listener{Listener: inner, limiter: l, writeTimeout: writeTimeout}
}

type listener struct {
	net.Listener
	limiter      *Limiter
	writeTimeout time.Duration
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, limiter: l.limiter, writeTimeout: l.writeTimeout}
	if tcp, ok := accepted.(*net.TCPConn); ok {
		limitKernelBuffers(tcp)
	}
	if remote, ok := accepted.RemoteAddr().(*net.TCPAddr); ok {
		c.client = remote.AddrPort().Addr().Unmap()
	}
	c.markProgress()
	l.limiter.add(c)
	return c, nil
}

func (l *Limiter) add(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.makeRoomIn(l.open)
	l.open.add(c)
}

func (l *Limiter) remove(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open.remove(c)
	l.blocked.remove(c)
}

func (l *Limiter) markBlocked(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open.has(c) && !l.blocked.has(c) {
		l.makeRoomIn(l.blocked)
		l.blocked.add(c)
	}
}

func (l *Limiter) markUnblocked(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.blocked.remove(c)
}

func (l *Limiter) makeRoomIn(set connSet) {
	if len(set.conns) < set.limit {
		return
	}
	stalled := set.firstToClose()
	l.open.remove(stalled)
	l.blocked.remove(stalled)
	stalled.abort()
	if l.limits.Closed != nil {
		l.limits.Closed()
	}
}

// connSet is a set of connections that counts each client's.
type connSet struct {
	limit    int
	conns    map[*conn]struct{}
	byClient map[netip.Addr]int
}

func newConnSet(limit int) connSet {
	return connSet{limit: limit, conns: map[*conn]struct{}{}, byClient: map[netip.Addr]int{}}
}

func (s connSet) has(c *conn) bool {
	_, ok := s.conns[c]
	return ok
}

func (s connSet) add(c *conn) {
	s.conns[c] = struct{}{}
	s.byClient[c.client]++
}

func (s connSet) remove(c *conn) {
	if !s.has(c) {
		return
	}
	delete(s.conns, c)
	s.byClient[c.client]--
	if s.byClient[c.client] == 0 {
		delete(s.byClient, c.client)
	}
}

// firstToClose returns the connection that has gone longest without progress. Clients with over
// an eighth of the set lose theirs first, so that a flood from one address closes only its own.
func (s connSet) firstToClose() *conn {
	var oldest, oldestOfLargeClient *conn
	for c := range s.conns {
		oldest = stalledLonger(oldest, c)
		if s.byClient[c.client] > max(1, s.limit/8) {
			oldestOfLargeClient = stalledLonger(oldestOfLargeClient, c)
		}
	}
	if oldestOfLargeClient != nil {
		return oldestOfLargeClient
	}
	return oldest
}

func stalledLonger(a, b *conn) *conn {
	if a == nil || b.progress.Load() < a.progress.Load() {
		return b
	}
	return a
}
