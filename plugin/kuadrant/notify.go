package kuadrant

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone"
	"example.com/coredns-activegroups/internal/zone/store"
)

const (
	// notifyTimeout is how long a NOTIFY waits for its reply. The next change waits no longer than that.
	notifyTimeout = time.Second
	// firstReminder is how long after a change the NOTIFY is sent again. The secondary
	// may have asked a replica that did not have the change yet, or whose clock is behind.
	firstReminder = 5 * time.Second
	// longestReminder is the longest wait between the reminders to a secondary that does not reply.
	longestReminder = time.Minute
)

// keepNotified sends a NOTIFY when the zone has synced and after each change, until ctx ends.
func (to secondary) keepNotified(ctx context.Context, s *store.Store) {
	origin := s.Zone.Origin()
	changed := s.Changes(ctx)
	select {
	case <-ctx.Done():
		return
	case <-s.Synced():
	}
	failing := false
	notifyAfterChanges(ctx, changed, func() bool {
		err := to.notify(ctx, origin)
		if err != nil && !failing && ctx.Err() == nil {
			log.Warningf("Zone %s: the secondary %s has not accepted a NOTIFY, which will be repeated: %v", origin, to.address, err)
		}
		failing = err != nil
		return !failing
	})
}

// notifyAfterChanges calls notify for the present state, and then after each change, until ctx ends.
// It reminds once after each, and goes on reminding until notify reports success.
func notifyAfterChanges(ctx context.Context, changed <-chan struct{}, notify func() (accepted bool)) {
	isReminder := false
	wait := firstReminder
	for {
		// A secondary that was told sooner could find the serial that it has already.
		select {
		case <-ctx.Done():
			return
		case <-time.After(zone.UntilNextSerial()):
		}
		var reminder <-chan time.Time
		if accepted := notify(); !accepted || !isReminder {
			reminder = time.After(wait)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
			isReminder = false
			wait = firstReminder
		case <-reminder:
			isReminder = true
			wait = min(2*wait, longestReminder)
		}
	}
}

func (to secondary) notify(ctx context.Context, origin string) error {
	client := dns.Client{Timeout: notifyTimeout}
	if to.source != nil {
		client.Dialer = &net.Dialer{LocalAddr: &net.UDPAddr{IP: to.source}}
	}
	reply, _, err := client.ExchangeContext(ctx, new(dns.Msg).SetNotify(origin), to.address)
	if err != nil {
		return err
	}
	if reply.Rcode != dns.RcodeSuccess {
		return fmt.Errorf("it answered %s", dns.RcodeToString[reply.Rcode])
	}
	return nil
}
