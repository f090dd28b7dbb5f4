package tcplimit

import (
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
)

// maxQueryBytes is over twice the size of a signed IXFR query in which every name has the greatest length.
const maxQueryBytes = 4096

var errQueryTooLarge = fmt.Errorf("the query is larger than %d bytes", maxQueryBytes)

// queryListener accepts connections that end at a query larger than maxQueryBytes.
type queryListener struct{ net.Listener }

func (l queryListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	limited := &queryConn{Conn: accepted}
	if encrypted, ok := accepted.(*tls.Conn); ok {
		return tlsQueryConn{queryConn: limited, encrypted: encrypted}, nil
	}
	return limited, nil
}

// queryConn checks the two-byte length before each message (RFC 1035, 4.2.2).
// miekg/dns allocates a buffer of that length before any of the message has come.
type queryConn struct {
	net.Conn
	length [2]byte
	// lengthLeft is the part of length that Read has yet to return.
	lengthLeft []byte
	// queryLeft is how many bytes of the query Read has yet to return.
	queryLeft int
}

func (c *queryConn) Read(buffer []byte) (int, error) {
	if len(c.lengthLeft) == 0 && c.queryLeft == 0 {
		if err := c.readLength(); err != nil {
			return 0, err
		}
	}
	if len(c.lengthLeft) > 0 {
		n := copy(buffer, c.lengthLeft)
		c.lengthLeft = c.lengthLeft[n:]
		return n, nil
	}
	n, err := c.Conn.Read(buffer[:min(len(buffer), c.queryLeft)])
	c.queryLeft -= n
	return n, err
}

func (c *queryConn) readLength() error {
	if _, err := io.ReadFull(c.Conn, c.length[:]); err != nil {
		return err
	}
	length := int(binary.BigEndian.Uint16(c.length[:]))
	if length > maxQueryBytes {
		closedForQuerySize.Inc()
		return errQueryTooLarge
	}
	c.lengthLeft = c.length[:]
	c.queryLeft = length
	return nil
}

// tlsQueryConn lets plugins see the TLS state, which miekg/dns finds by this method.
type tlsQueryConn struct {
	*queryConn
	encrypted *tls.Conn
}

func (c tlsQueryConn) ConnectionState() tls.ConnectionState { return c.encrypted.ConnectionState() }
