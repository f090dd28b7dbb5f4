package kuadrant

import (
	"iter"
	"time"

	"github.com/miekg/dns"
)

const (
	// chunkSize is how many records a transfer reads in one turn. Reading and
	// sending them should take less CPU than chunkPause lasts.
	chunkSize = 256
	// chunkPause is the time from the end of one turn to the start of the next.
	chunkPause = time.Millisecond
)

// pacer makes zone transfers take short turns, with a pause after each.
//
// While Go has goroutines to run, it looks for network input only every 10 ms.
// Transfers that ran freely would so delay each watch event and each query, and
// the more transfers, the longer. With turns, many cost no more than one.
type pacer struct {
	// turn is full from the start of a turn to the end of its pause.
	turn chan struct{}
}

func newPacer() pacer { return pacer{turn: make(chan struct{}, 1)} }

// stream sends records in chunks, and then closes the channel. The caller must read
// it to its end. The transfer plugin does so even when its client has hung up.
func (p pacer) stream(records iter.Seq[dns.RR]) <-chan []dns.RR {
	chunks := make(chan []dns.RR)
	go func() {
		defer close(chunks)
		p.startTurn()
		chunk := make([]dns.RR, 0, chunkSize)
		for rr := range records {
			if len(chunk) == chunkSize {
				// The turn ends before the send, which a stalled client can block for any time.
				p.endTurn()
				chunks <- chunk
				p.startTurn()
				chunk = make([]dns.RR, 0, chunkSize)
			}
			chunk = append(chunk, rr)
		}
		p.endTurn()
		chunks <- chunk
	}()
	return chunks
}

func (p pacer) startTurn() { p.turn <- struct{}{} }

func (p pacer) endTurn() { time.AfterFunc(chunkPause, func() { <-p.turn }) }
