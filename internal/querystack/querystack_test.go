package querystack

import (
	"runtime"
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
)

func install(t *testing.T) {
	t.Helper()
	original := dns.DefaultMsgAcceptFunc
	t.Cleanup(func() { dns.DefaultMsgAcceptFunc = original })
	Install()
}

// plugins takes about as much stack as the shipped Corefile's do.
//
//go:noinline
func plugins() {
	var frames [5 << 10]byte
	runtime.KeepAlive(&frames)
}

func TestTheStackDoesNotMoveOnceAQueryIsAccepted(t *testing.T) {
	install(t)
	// A collection could shrink the stack again.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))

	moved := make(chan bool)
	go func() {
		dns.DefaultMsgAcceptFunc(dns.Header{Qdcount: 1})
		var onStack byte
		before := uintptr(unsafe.Pointer(&onStack))
		plugins()
		moved <- uintptr(unsafe.Pointer(&onStack)) != before
	}()
	assert.False(t, <-moved)
}

func TestTheSameMessagesAreAccepted(t *testing.T) {
	install(t)
	const isResponse = 1 << 15
	assert.Equal(t, dns.MsgAccept, dns.DefaultMsgAcceptFunc(dns.Header{Qdcount: 1}))
	assert.Equal(t, dns.MsgReject, dns.DefaultMsgAcceptFunc(dns.Header{Qdcount: 2}))
	assert.Equal(t, dns.MsgIgnore, dns.DefaultMsgAcceptFunc(dns.Header{Qdcount: 1, Bits: isResponse}))
}
