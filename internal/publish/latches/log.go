package latches

import (
	"fmt"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/object"
)

var log = logging.New("activegroups")

// Log writes a line for each new latch and promotion, whichever server made it.
func Log(update result.Update) {
	for _, change := range update.Changed.Scopes {
		if isNews(update.Result, change) {
			latch := change.After.Latch
			log.Infof("Latch %d of %s: %s", latch.Counter, dnsutil.Display(change.Name), describe(latch))
		}
	}
}

func isNews(latest *result.Result, change result.ScopeChange) bool {
	switch {
	case change.After == nil:
		return false
	case change.Before == nil:
		// A latch that is stored already is no news: every restart would repeat it.
		return latest.Scope(change.Name).UnstoredLatch() != nil && change.After.Latch != nil
	}
	return change.After.Latch.Beats(change.Before.Latch)
}

func describe(latch *object.LatchSpec) string {
	if !latch.InForce() {
		return "lifted: " + latch.Why
	}
	text := fmt.Sprintf("[%s] has the traffic", strings.Join(latch.Serving, " "))
	if len(latch.Out) > 0 {
		text += fmt.Sprintf(", and [%s] waits for a promotion", strings.Join(latch.Out, " "))
	}
	text += ": " + latch.Why
	if latch.By != "" {
		text += " by " + latch.By
	}
	return text
}

// WarnOfUnstored returns the consumer for a server that may write nothing. It warns once, when a latch needs storing.
func WarnOfUnstored() func(result.Update) {
	warned := false
	return func(update result.Update) {
		for _, change := range update.Changed.Scopes {
			if !warned && update.Result.Scope(change.Name).UnstoredLatch() != nil {
				warned = true
				log.Warningf("This server stores no latch, because `steer` and `nudge` are both off. "+
					"Unless another server stores the latch of %s, a restart ends it", dnsutil.Display(change.Name))
			}
		}
	}
}
