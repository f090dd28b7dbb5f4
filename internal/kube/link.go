package kube

import (
	"context"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"
)

const (
	dialTimeout = 2 * time.Second
	// pingInterval is how long an HTTP/2 connection may be quiet before a ping is sent. A ping is no request:
	// the server's HTTP library answers it, and no audit log has it.
	pingInterval = time.Second
	// pingTimeout is when a connection with an unanswered ping is closed. It is longer than lateAfter,
	// so that a server which is busy for a moment need not send everything again.
	pingTimeout = 3 * time.Second
)

// http2Settings bounds what a server may send ahead of our decoding, since all clusters are listed at once.
var http2Settings = http.HTTP2Config{
	SendPingTimeout:           pingInterval,
	PingTimeout:               pingTimeout,
	MaxReceiveBufferPerStream: 1 << 20,
	MaxReadFrameSize:          64 << 10,
}

// dialFunc opens a TCP connection. Tests supply one that stays in memory.
type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

var dialTCP dialFunc = (&net.Dialer{Timeout: dialTimeout}).DialContext

// link knows when a server last sent anything. net/http does not say when a ping
// is answered, but the answer's bytes pass through here.
type link struct {
	created time.Time
	// lastHeard is the time since created.
	lastHeard atomic.Int64
	// hasPings is set while the server speaks HTTP/2, and there is a connection to send them on.
	hasPings    atomic.Bool
	connections atomic.Int64
	// moved is called when requests begin to take a new connection, while an older one may still carry watches.
	moved func()
}

// listenTo returns a function that dials connections whose reads the link notes.
func (l *link) listenTo(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		l.connections.Add(1)
		return &linkConn{Conn: conn, link: l}, nil
	}
}

// follow returns a request's context, with which the link learns of the connection that it takes. After a GOAWAY, open
// watches stay with their API server, while /livez and the pings may go to another, and so no longer vouch for them.
func (l *link) follow(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(taken httptrace.GotConnInfo) {
		if !taken.Reused && l.hasPings.Load() {
			l.moved()
		}
	}})
}

// silence returns how long the server has sent nothing. Without pings that means nothing, and it returns 0.
func (l *link) silence() time.Duration {
	if !l.hasPings.Load() {
		return 0
	}
	return time.Since(l.created) - time.Duration(l.lastHeard.Load())
}

// noteClose keeps the quiet after the last connection from counting as silence, unless silence is what closed it.
func (l *link) noteClose() {
	if l.connections.Add(-1) == 0 && l.silence() < pingInterval+lateAfter {
		l.hasPings.Store(false)
	}
}

type linkConn struct {
	net.Conn
	link    *link
	closing sync.Once
}

func (c *linkConn) Close() error {
	c.closing.Do(c.link.noteClose)
	return c.Conn.Close()
}

func (c *linkConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.link.lastHeard.Store(int64(time.Since(c.link.created)))
	}
	return n, err
}
