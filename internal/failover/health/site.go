// Package health judges whether a site, which is one root host in one cluster, can take traffic.
//
// Each server adds up its own attempts in a Tally, and publishes the finding. Rule turns all the servers'
// findings and the probe into the level of an address, and Judge turns those into the level of a site.
// Nothing here does I/O or reads a clock.
package health

import (
	"cmp"
	"fmt"
	"slices"
	"unique"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// Observation is what is known now about a site.
type Observation struct {
	Cluster, Host, Group string
	// Checked is false for a wildcard host, and for one with no health check, unless its policy has one.
	// Its readings, if it has any, are only connects to its gateways.
	Checked  bool
	Readings []Reading

	InSight bool
	// Gone is set when the cluster is out of sight and nothing shows that the site still works.
	Gone bool
	// Leaving is set while the site's records, or its cluster's Secret, are being deleted or have only just gone.
	// Stuck is set too once its records have been Terminating for policy.StandingTime.
	Leaving, Stuck bool

	// OperatorSet is the active set that the site's operator last read.
	OperatorSet []string
	// Drain and Priority are the annotations on the site's records. Drain also has the site's group while a Drain covers it.
	Drain    []string
	Priority []object.Tier
	// DrainedBy is the Drain that covers the site, if one does.
	DrainedBy *object.Drain
}

// Site is an observation and the judgement of it. It never changes once it is judged.
type Site struct {
	Observation
	Level Level
	// Shaky is set if the site has its level only by addresses that are shaky.
	Shaky  bool
	Proof  Proof
	Reason string

	// addresses is sorted.
	addresses []Address
}

// Address is what the readings of one address add up to.
type Address struct {
	value string
	Level Level
	Shaky bool
	// MayFailSoon is set while the address still counts as up, though a probe or a check of it is failing.
	MayFailSoon bool
	proof       Proof
}

// Judge gives a site its level. wasHealthy is what it keeps while nothing is known.
func Judge(seen Observation, rules policy.Policy, wasHealthy bool) *Site {
	site := &Site{Observation: seen, addresses: addressesOf(seen)}
	known := site.count(func(a Address) bool { return a.Level != Unknown })
	switch {
	case seen.Gone:
		site.Level, site.Reason = Unreachable, fmt.Sprintf("cluster %s is out of sight", seen.Cluster)
	case known > 0:
		site.sumUp(rules.Require, known)
		site.Reason, site.Proof = site.describe(rules), site.proof(rules.Require, known)
		if wasHealthy && site.Level == Returning {
			// A site that is returning keeps any traffic that it has. This one has only just failed, and must not.
			site.Level = Partial
		}
	case !seen.Checked:
		site.Level, site.Reason = Up, "no health check"
	case wasHealthy && !seen.Stuck:
		// It may be about to fail as others do, as after a slip in an edit of the health check.
		site.Level, site.Reason, site.Shaky = Up, "no verdict yet", len(seen.Readings) > 0
	default:
		site.Level, site.Reason = Unknown, "no verdict yet"
	}
	if seen.Stuck && !seen.Checked {
		// A gateway outlives its routes, so nothing shows that the host still works there.
		site.Level = min(site.Level, Unknown)
	}
	if seen.Leaving {
		site.Reason += "; it is being removed"
	}
	return site
}

// addressesOf gives an address that has several probes the level of the worst.
func addressesOf(seen Observation) []Address {
	addresses := make([]Address, len(seen.Readings))
	for i, reading := range seen.Readings {
		a := Address{value: reading.Probe.Request.Address, Level: reading.Level, Shaky: reading.Shaky, proof: reading.Proof}
		a.MayFailSoon = reading.mayFailSoon(seen.InSight)
		if seen.Gone {
			a = Address{value: a.value, Level: Unreachable}
		}
		addresses[i] = a
	}
	slices.SortStableFunc(addresses, func(a, b Address) int {
		return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(a.Level, b.Level))
	})
	return slices.CompactFunc(addresses, func(a, b Address) bool { return a.value == b.value })
}

func (s *Site) count(wanted func(Address) bool) (n int) {
	for _, a := range s.addresses {
		if wanted(a) {
			n++
		}
	}
	return n
}

func (s *Site) sumUp(require object.Require, known int) {
	for _, level := range []Level{Up, Returning} {
		if meets(require, s.count(func(a Address) bool { return a.Level >= level }), known) {
			s.Level = level
			s.Shaky = !meets(require, s.count(func(a Address) bool { return a.Level >= Returning && !a.Shaky }), known)
			return
		}
	}
	for _, a := range s.addresses {
		if a.Level != Unknown {
			s.Level = max(s.Level, min(a.Level, Partial))
		}
	}
	s.Shaky = s.count(func(a Address) bool { return a.Level >= s.Level && !a.Shaky }) == 0
}

// describe goes by the first reading that shows why the site has its level.
func (s *Site) describe(rules policy.Policy) string {
	reading := s.Readings[slices.IndexFunc(s.Readings, func(r Reading) bool {
		return r.Level == s.Level || (s.Level == Partial && r.Level.IsDown())
	})]
	if !s.Checked && reading.Row.Level == Up {
		return "no health check"
	}
	if reading.IsUnchecked() && reading.Level == Up {
		return "no verdict: direct check of " + dnsutil.Display(reading.Probe.Request.Address) + " " + reading.TurnedAway
	}
	text := "probe "
	if reading.Direct {
		text = "direct check of "
	}
	text += dnsutil.Display(reading.Probe.Request.Address) + " " + cmp.Or(reading.Failure, "passes")
	switch {
	case reading.Level == Returning && rules.Rise > 0:
		text += fmt.Sprintf(", but not yet for %s (rise)", rules.Rise)
	case reading.Level == Returning:
		text += ", but not yet for a whole run"
	case reading.Level == Up && reading.Row.Level.IsDown():
		text += fmt.Sprintf(", but not yet for %s (fall)", max(rules.Fall, policy.Margin))
	}
	// All the sites behind a gateway say the same, so they share one copy.
	return unique.Make(text).Value()
}

// Address returns the judgement of one of the site's addresses. One that nothing checks is Unknown.
func (s *Site) Address(value string) Address {
	i, found := slices.BinarySearchFunc(s.addresses, value, func(a Address, value string) int { return cmp.Compare(a.value, value) })
	if !found {
		return Address{value: value, Level: Unknown}
	}
	return s.addresses[i]
}

// Offer is the best among some addresses.
type Offer struct {
	// level is that of the best address, and steady that of the best which is not shaky.
	level, steady Level
}

// With adds a site's addresses.
func (o Offer) With(site *Site) Offer {
	if len(site.addresses) == 0 {
		return Offer{max(o.level, site.Level), max(o.steady, site.Level)}
	}
	for _, a := range site.addresses {
		o.level = max(o.level, a.Level)
		if !a.Shaky {
			o.steady = max(o.steady, a.Level)
		}
	}
	return o
}

// Displaces reports whether an address is to be left out of the answers. While none is up,
// it takes one that passes steadily. Otherwise an application that fails in part would shuffle its gateway's addresses.
func (o Offer) Displaces(a Address) bool {
	switch {
	case a.Level == Unknown || a.Level >= o.level:
		return false
	case a.Level == Unreachable, o.level == Up:
		return true
	}
	return o.steady > max(a.Level, Impaired)
}

// Healthy reports whether the site may be given traffic.
func (s *Site) Healthy() bool { return s.Level == Up }

// AwaitsVerdict reports whether the site is new, and nothing has been found yet.
func (s *Site) AwaitsVerdict() bool { return s.Level == Unknown }

// RestsOnMemory reports whether a server with another past could judge the site otherwise.
func (s *Site) RestsOnMemory() bool {
	return s.Level == Returning || slices.ContainsFunc(s.Readings, func(r Reading) bool { return r.Level != r.Row.Level })
}

// meets reports whether enough of a site's addresses are up.
func meets(require object.Require, up, addresses int) bool {
	switch require {
	case object.RequireAll:
		return up == addresses
	case object.RequireAny:
		return up > 0
	default:
		return 2*up > addresses
	}
}
