package kuadrant

import (
	"fmt"
	"iter"

	"github.com/coredns/coredns/plugin/transfer"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/zone"
)

var _ transfer.Transferer = (*handler)(nil)

// Transfer implements transfer.Transferer, for a caller that reads to the end and needs no limit.
// Clients' requests come through transferLimiter instead.
func (h *handler) Transfer(origin string, serial uint32) (<-chan []dns.RR, error) {
	return requestTransferer{handler: h, awaitSlot: func() error { return nil }}.Transfer(origin, serial)
}

// requestTransferer is a handler's Transferer for one request.
type requestTransferer struct {
	handler *handler
	// awaitSlot returns when the whole zone may be sent.
	awaitSlot func() error
	// done is closed when the request has ended.
	done <-chan struct{}
}

// Transfer implements transfer.Transferer. serial is 0 for an AXFR.
func (t requestTransferer) Transfer(origin string, serial uint32) (<-chan []dns.RR, error) {
	h := t.handler
	s := h.storeFor(origin)
	if s == nil || s.Zone.Origin() != origin {
		return nil, transfer.ErrNotAuthoritative
	}
	if !s.Ready() {
		return nil, fmt.Errorf("zone %s has not synced yet", origin)
	}
	// A secondary takes the copy with the highest serial, which would be this server's, and may keep it for days.
	if s.Zone.IsStopped() {
		return nil, fmt.Errorf("zone %s has hosts that need a quorum, and this server has none", origin)
	}

	soa := s.Zone.SOA()
	// An IXFR from a secondary that is up to date gets the SOA alone (RFC 1995, 2).
	if serial != 0 && !isOlder(serial, soa.Serial) {
		chunks := make(chan []dns.RR, 1)
		chunks <- []dns.RR{soa}
		close(chunks)
		return chunks, nil
	}
	if err := t.awaitSlot(); err != nil {
		return nil, err
	}
	return h.pacer.stream(h.wholeZone(s.Zone.Snapshot()), t.done), nil
}

// isOlder compares two serials, which wrap around (RFC 1982).
func isOlder(a, b uint32) bool {
	return int32(a-b) < 0 //nolint:gosec // the overflow is the comparison
}

// wholeZone yields the records of an AXFR, between two copies of the SOA.
func (b *block) wholeZone(snapshot zone.Snapshot) iter.Seq[dns.RR] {
	return func(yield func(dns.RR) bool) {
		if !yield(snapshot.SOA) {
			return
		}
		// Queries for these names never reach the zone, so its own records there are left out.
		answeredByDecider := map[string]bool{}
		for scope := range snapshot.Scopes() {
			txt := b.decider.TXT(scope)
			if txt == nil || !dnsutil.Within(txt.Hdr.Name, snapshot.SOA.Hdr.Name) {
				continue
			}
			// A secondary may refuse a zone that has a name below a DNAME.
			if snapshot.Redirects(txt.Hdr.Name) {
				continue
			}
			answeredByDecider[txt.Hdr.Name] = true
			if !yield(txt) {
				return
			}
		}
		for rr := range snapshot.Records() {
			if answeredByDecider[rr.Header().Name] {
				continue
			}
			if !yield(rr) {
				return
			}
		}
		yield(snapshot.SOA)
	}
}
