package tcplimit

import (
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const writeTimeout = 5 * time.Second

// pipe is the server's end of a connection. It is also a listener that accepts itself.
type pipe struct {
	net.Conn
	client byte
}

func (p *pipe) Accept() (net.Conn, error) { return p, nil }
func (p *pipe) Addr() net.Addr            { return p.LocalAddr() }
func (p *pipe) RemoteAddr() net.Addr      { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, p.client)} }

type ends struct{ server, client net.Conn }

// connect uses a new listener each time, as several sockets and reloads do.
func connect(t *testing.T, limiter *Limiter, client byte) ends {
	t.Helper()
	serverEnd, clientEnd := net.Pipe()
	accepted, err := limiter.Listener(&pipe{Conn: serverEnd, client: client}, writeTimeout).Accept()
	require.NoError(t, err)
	t.Cleanup(func() { accepted.Close() })
	return ends{server: accepted, client: clientEnd}
}

// A pipe refuses a deadline once either end is closed.
func (e ends) isOpen() bool { return e.client.SetDeadline(time.Time{}) == nil }

func send(t *testing.T, from, to net.Conn) {
	t.Helper()
	go io.CopyN(io.Discard, to, 1) //nolint:errcheck // the write reports it
	_, err := from.Write([]byte{0})
	require.NoError(t, err)
}

func TestTheConnectionLongestWithoutAnAnswerMakesRoom(t *testing.T) {
	closed := 0
	limiter := New(Limits{Open: 3, Blocked: 3, BlockedAfter: time.Second, Closed: func() { closed++ }})
	answered, dripping, idle := connect(t, limiter, 1), connect(t, limiter, 2), connect(t, limiter, 3)
	send(t, answered.server, answered.client)
	send(t, dripping.client, dripping.server)

	newest := connect(t, limiter, 4)
	assert.False(t, dripping.isOpen())

	require.NoError(t, newest.server.Close())
	connect(t, limiter, 5)
	assert.True(t, answered.isOpen())
	assert.True(t, idle.isOpen())
	assert.Equal(t, 1, closed)
}

func TestAFloodFromOneAddressClosesOnlyItsOwn(t *testing.T) {
	limiter := New(Limits{Open: 16, Blocked: 16})
	honest := connect(t, limiter, 1)
	for range 1000 {
		connect(t, limiter, 2)
	}
	assert.True(t, honest.isOpen())
	assert.Len(t, limiter.open.conns, 16)
}

func TestClientsThatDoNotReadAreFewAndTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := New(Limits{Open: 10, Blocked: 2, BlockedAfter: time.Millisecond})
		idle := connect(t, limiter, 9)
		failures := make(chan error)
		var stalled []ends
		for client := range byte(3) {
			e := connect(t, limiter, client)
			stalled = append(stalled, e)
			go func() {
				_, err := e.server.Write([]byte{0})
				failures <- err
			}()
			time.Sleep(time.Second)
		}
		require.ErrorIs(t, <-failures, io.ErrClosedPipe)
		assert.False(t, stalled[0].isOpen())
		assert.True(t, stalled[1].isOpen())

		require.ErrorIs(t, <-failures, os.ErrDeadlineExceeded)
		require.ErrorIs(t, <-failures, os.ErrDeadlineExceeded)
		assert.False(t, stalled[2].isOpen())
		assert.True(t, idle.isOpen())
		assert.Empty(t, limiter.blocked.byClient)
	})
}
