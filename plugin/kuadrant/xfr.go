package kuadrant

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/coredns/coredns/plugin/transfer"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone/store"
)

// notifyInterval folds a burst of changes into one NOTIFY.
const notifyInterval = time.Second

var _ transfer.Transferer = (*handler)(nil)

// Transfer implements transfer.Transferer.
func (h *handler) Transfer(origin string, serial uint32) (<-chan []dns.RR, error) {
	s := h.storeFor(origin)
	if s == nil || s.Zone.Origin() != origin {
		return nil, transfer.ErrNotAuthoritative
	}
	if !s.Ready() {
		return nil, fmt.Errorf("zone %s has not synced yet", origin)
	}

	soa, records := s.Zone.Snapshot()
	envelopes := make(chan []dns.RR, 3)
	defer close(envelopes)
	envelopes <- []dns.RR{soa}
	// An IXFR from a secondary that is up to date gets the SOA alone (RFC 1995, 2).
	if serial != 0 && int32(serial-soa.Serial) >= 0 { //nolint:gosec // serial arithmetic wraps (RFC 1982)
		return envelopes, nil
	}
	if h.decider != nil {
		records = override(records, h.decider.TXT(origin))
	}
	envelopes <- records
	envelopes <- []dns.RR{soa}
	return envelopes, nil
}

// override replaces all that records has at the names which answers takes over.
func override(records, answers []dns.RR) []dns.RR {
	taken := make(map[string]bool, len(answers))
	for _, rr := range answers {
		taken[rr.Header().Name] = true
	}
	return append(slices.DeleteFunc(records, func(rr dns.RR) bool { return taken[rr.Header().Name] }), answers...)
}

// notifySecondaries has a goroutine of its own, because Notify waits for replies.
func notifySecondaries(ctx context.Context, s *store.Store, xfr *transfer.Transfer) {
	changed := s.Changes(ctx)
	for due := s.Synced(); ; due = changed {
		select {
		case <-ctx.Done():
			return
		case <-due:
		}
		if err := xfr.Notify(s.Zone.Origin()); err != nil {
			log.Warningf("Zone %s: %v", s.Zone.Origin(), err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(notifyInterval):
		}
	}
}
