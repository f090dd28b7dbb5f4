package kuadrant

import (
	"fmt"
	"iter"

	"github.com/coredns/coredns/plugin/transfer"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

var _ transfer.Transferer = (*handler)(nil)

// Transfer implements transfer.Transferer. serial is 0 for an AXFR.
func (h *handler) Transfer(origin string, serial uint32) (<-chan []dns.RR, error) {
	s := h.storeFor(origin)
	if s == nil || s.Zone.Origin() != origin {
		return nil, transfer.ErrNotAuthoritative
	}
	if !s.Ready() {
		return nil, fmt.Errorf("zone %s has not synced yet", origin)
	}

	snapshot := s.Zone.Snapshot()
	// An IXFR from a secondary that is up to date gets the SOA alone (RFC 1995, 2).
	if serial != 0 && !isOlder(serial, snapshot.SOA.Serial) {
		chunks := make(chan []dns.RR, 1)
		chunks <- []dns.RR{snapshot.SOA}
		close(chunks)
		return chunks, nil
	}
	return h.pacer.stream(h.wholeZone(snapshot)), nil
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
