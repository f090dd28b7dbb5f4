package tcplimit

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/coredns/caddy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type readerConn struct {
	net.Conn
	reader io.Reader
}

func (c readerConn) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }

func message(length uint16) []byte {
	return append(binary.BigEndian.AppendUint16(nil, length), bytes.Repeat([]byte{0xff}, int(length))...)
}

func TestQueriesPassUntilOneIsTooLarge(t *testing.T) {
	allowed := slices.Concat(message(30), message(0), message(maxQueryBytes))
	sent := slices.Concat(allowed, message(maxQueryBytes+1))
	for name, reader := range map[string]io.Reader{
		"at once":      &queryConn{Conn: readerConn{reader: bytes.NewReader(sent)}},
		"sent by byte": &queryConn{Conn: readerConn{reader: iotest.OneByteReader(bytes.NewReader(sent))}},
		"read by byte": iotest.OneByteReader(&queryConn{Conn: readerConn{reader: bytes.NewReader(sent)}}),
	} {
		read, err := io.ReadAll(reader)
		require.ErrorIs(t, err, errQueryTooLarge, name)
		assert.Equal(t, allowed, read, name)
	}
}

func TestAFieldThatHasChangedIsAnError(t *testing.T) {
	_, err := privateField[caddy.Context](new(caddy.Instance), "context")
	require.NoError(t, err)
	_, err = privateField[string](new(caddy.Instance), "context")
	require.ErrorContains(t, err, "has no field context of type string")
	_, err = privateField[caddy.Context](new(caddy.Instance), "renamed")
	require.ErrorContains(t, err, "has no field renamed")
}
