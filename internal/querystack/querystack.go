// Package querystack gives the goroutine of a DNS query the stack that it will need, in one step.
//
// Each UDP query gets a new goroutine with a stack of 2 KiB. Go doubles a stack that runs out, and has to adjust
// every frame on it. Left alone, that happens twice in each query, the second time deep in the chain of
// plugins, where it costs more than finding the answer. Before the query is unpacked there are only four frames.
package querystack

import (
	"runtime"

	"github.com/miekg/dns"
)

// frameBytes does not fit a stack of 4 KiB, so it makes one of 8 KiB. That holds the shipped Corefile's plugins.
const frameBytes = 4 << 10

// Install applies to the servers that start from here on. It does not change which messages they accept.
func Install() {
	// This is the first function that a server lets us supply on the query's goroutine.
	accept := dns.DefaultMsgAcceptFunc
	dns.DefaultMsgAcceptFunc = func(header dns.Header) dns.MsgAcceptAction {
		grow(false)
		return accept(header)
	}
}

// grow has a large frame. Go makes room for it on entry, even if the call then spends no time on clearing it.
//
//go:noinline
func grow(clearFrame bool) {
	if clearFrame {
		var frame [frameBytes]byte
		runtime.KeepAlive(&frame)
	}
}
