package tcplimit

import (
	"net"
	"net/netip"
	"sync/atomic"
	"time"
)

// progressClock orders the progress of all connections.
var progressClock atomic.Uint64

type conn struct {
	net.Conn
	limiter      *Limiter
	client       netip.Addr
	writeTimeout time.Duration
	// progress is the progressClock when the connection was accepted, or last finished a write.
	// Reads do not count, or a client could stay young by sending a byte now and then.
	progress atomic.Uint64
}

func (c *conn) markProgress() { c.progress.Store(progressClock.Add(1)) }

// Write closes the connection if it fails. miekg/dns would go on to the next query after half an answer.
func (c *conn) Write(data []byte) (int, error) {
	if c.writeTimeout > 0 {
		_ = c.SetWriteDeadline(time.Now().Add(c.writeTimeout)) // the write reports a closed connection
	}
	marked := make(chan struct{})
	timer := time.AfterFunc(c.limiter.limits.BlockedAfter, func() {
		c.limiter.markBlocked(c)
		close(marked)
	})
	n, err := c.Conn.Write(data)
	if !timer.Stop() {
		<-marked
		c.limiter.markUnblocked(c)
	}
	if err != nil {
		c.limiter.remove(c)
		c.abort()
		return n, err
	}
	c.markProgress()
	return n, nil
}

func (c *conn) Close() error {
	c.limiter.remove(c)
	return c.Conn.Close()
}

// abort closes the connection and discards what is unsent, which the kernel would otherwise keep for minutes.
func (c *conn) abort() {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // it fails only if the connection is closed already
	}
	c.Conn.Close()
}

// CloseWrite lets net/http end an error reply in order while the rest of the request is unread.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
