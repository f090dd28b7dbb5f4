package health

import (
	"time"

	"example.com/coredns-activegroups/internal/deadline"
)

// Onset is when a failure began, by this server's clock. No rule reads it: it is for the history and the status page.
// It never changes once it is made.
type Onset struct {
	// FirstFailure is when the first failed check was started or, if another server made it, when this one heard of it.
	FirstFailure time.Time
	// IsEarlier is set if the address had begun to fail before this server first looked, which is then FirstFailure.
	IsEarlier bool
	// shortFrom and shortUntil are the last period in which the address had the short TTL. shortUntil is zero while that lasts.
	shortFrom, shortUntil time.Time
}

// FullTTLUntil returns when the address last had its full TTL, if it leaves the answers at some time. o may be nil.
func (o *Onset) FullTTLUntil(leaves time.Time) time.Time {
	if o == nil || o.shortFrom.IsZero() || (!o.shortUntil.IsZero() && o.shortUntil.Before(leaves)) {
		return leaves
	}
	return o.shortFrom
}

// Elsewhere returns the onset for addresses that leave with the failed one, and have had their full TTL all along. o may be nil.
func (o *Onset) Elsewhere() *Onset {
	if o == nil {
		return nil
	}
	return &Onset{FirstFailure: o.FirstFailure, IsEarlier: o.IsEarlier}
}

// nextOnset returns the onset that goes with a reading. It stands from the first doubt until the address is up and steady.
func nextOnset(old *Onset, reading Reading, said Testimony, now time.Time) *Onset {
	isShort := reading.mayFailSoon(said.InSight)
	if !isShort && !reading.IsOut() {
		return nil
	}
	if old == nil {
		old = &Onset{FirstFailure: deadline.Earliest(said.OwnFirstFailure, now), IsEarlier: said.IsFirst}
	}
	wasShort := !old.shortFrom.IsZero() && old.shortUntil.IsZero()
	if isShort == wasShort {
		return old
	}
	next := new(*old)
	if isShort {
		next.shortFrom, next.shortUntil = now, time.Time{}
	} else {
		next.shortUntil = now
	}
	return next
}

// Onset returns that of the site's failure, or nil if none of its addresses is out. The failure is that of the last
// to fail, which has brought the site to its level. The TTL was short only for as long as all had it so.
func (s *Site) Onset() *Onset {
	var whole Onset
	allWereShort := true
	for _, reading := range s.Readings {
		onset := reading.Memory.Onset
		if reading.IsOut() && onset.FirstFailure.After(whole.FirstFailure) {
			whole.FirstFailure, whole.IsEarlier = onset.FirstFailure, onset.IsEarlier
		}
		if allWereShort = allWereShort && onset != nil && !onset.shortFrom.IsZero(); allWereShort {
			whole.shortFrom = deadline.Latest(whole.shortFrom, onset.shortFrom)
			whole.shortUntil = deadline.Earliest(whole.shortUntil, onset.shortUntil)
		}
	}
	switch {
	case whole.FirstFailure.IsZero():
		return nil
	case !allWereShort:
		return whole.Elsewhere()
	}
	return new(whole)
}
