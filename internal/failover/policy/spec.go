package policy

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"
)

// Spec is what a FailoverPolicy says. A zero field leaves the Corefile's setting.
type Spec struct {
	Hosts    Hosts
	Together bool
	Priority []Tier
	// Manual is `failback: Manual`.
	Manual  bool
	Within  time.Duration
	Require Require
	// Fall and Rise are pointers, because 0s replaces the Corefile's value.
	Fall, Rise *time.Duration
	// LastResort is canonical IP addresses, or one canonical name.
	LastResort []string
}

// SetsPace reports whether the policy bears on how often its hosts are checked.
func (s *Spec) SetsPace() bool { return s.Within > 0 || s.Fall != nil }

// With returns the rules for a host that a FailoverPolicy governs.
func (p Policy) With(spec *Spec) Policy {
	p.Together = spec.Together
	p.Manual = spec.Manual
	p.LastResort = spec.LastResort
	p.Within = cmp.Or(spec.Within, p.Within)
	p.Require = cmp.Or(spec.Require, p.Require)
	if len(spec.Priority) > 0 {
		p.Priority = spec.Priority
	}
	if spec.Fall != nil {
		p.Fall = *spec.Fall
	}
	if spec.Rise != nil {
		p.Rise, p.HasRise = *spec.Rise, true
	}
	return p
}

// Hosts is a sorted list of canonical names. An entry *.x matches that wildcard host, and every host below x.
type Hosts []string

// Match reports whether an entry matches a canonical host.
func (h Hosts) Match(host string) bool {
	for entry := range EntriesFor(host) {
		if _, listed := slices.BinarySearch(h, entry); listed {
			return true
		}
	}
	return false
}

// EntriesFor yields every entry that would match a canonical host: the host itself, and then ever shorter patterns.
func EntriesFor(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(host) {
			return
		}
		_, parent, _ := strings.Cut(host, ".")
		for ; parent != ""; _, parent, _ = strings.Cut(parent, ".") {
			if pattern := "*." + parent; pattern != host && !yield(pattern) {
				return
			}
		}
	}
}
