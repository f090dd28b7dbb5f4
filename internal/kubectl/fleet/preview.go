package fleet

import (
	"fmt"
	"slices"
	"time"
)

// Effect is what a change does to one host.
type Effect struct {
	Host   string   `json:"host"`
	Before []string `json:"before"`
	After  []string `json:"after"`
	Going  []string `json:"going"`
	Coming []string `json:"coming"`
	// Basis is where Before comes from.
	Basis Basis `json:"basis"`
}

// Preview is what a drain, an undrain or a promotion does.
type Preview struct {
	// Hosts are all that it bears on, as it leaves them. Effects has an entry for each.
	Hosts   Hosts
	Effects []Effect

	// before has the same hosts as they are.
	before Hosts
	// joining and leaving are the groups that the TXT has to gain and lose, where an effect says so.
	// Other groups are not waited for: they may be unhealthy, or in a cluster that was not read.
	joining, leaving []string
}

// newPreview compares the same hosts before and after. It keeps those in the scopes of named, and any others whose active set differs.
func newPreview(before, after, named Hosts) Preview {
	scopes := named.scopes()
	p := Preview{Effects: []Effect{}}
	for i, host := range after {
		if !scopes[host.Scope] && slices.Equal(host.Active, before[i].Active) {
			continue
		}
		p.Hosts, p.before = append(p.Hosts, host), append(p.before, before[i])
		was, will := before[i].activeAddresses(), host.activeAddresses()
		p.Effects = append(p.Effects, Effect{
			Host: host.Name, Before: before[i].Active, After: host.Active, Going: without(was, will), Coming: without(will, was), Basis: host.Basis,
		})
	}
	return p
}

// activeAddresses returns those of the active groups, less any that have failed while others work.
func (h Host) activeAddresses() []string {
	var working, failed []string
	for _, name := range h.Active {
		for _, address := range h.group(name).Addresses {
			if address.Out {
				failed = append(failed, address.Value)
			} else {
				working = append(working, address.Value)
			}
		}
	}
	switch {
	case len(working) > 0:
		return sortedSet(working)
	case len(h.LastResort) > 0:
		return h.LastResort
	}
	return sortedSet(failed)
}

// without never returns nil.
func without(names, others []string) []string {
	return slices.DeleteFunc(append([]string{}, names...), func(name string) bool { return slices.Contains(others, name) })
}

// CheckServed returns nil if the name servers' answers for p.Hosts agree, and show the change.
func (p *Preview) CheckServed(answers [][]Answer) error {
	for i, effect := range p.Effects {
		agree := Agree(answers[i])
		for _, answer := range answers[i] {
			isGoing := func(address string) bool { return slices.Contains(effect.Going, address) }
			switch {
			case answer.Error != "":
				return fmt.Errorf("%s does not answer for %s: %s", answer.Server, effect.Host, answer.Error)
			case !agree || p.txtIsBehind(effect, answer):
				return fmt.Errorf("%s still has %q for %s", answer.Server, answer.TXT, effect.Host)
			case slices.ContainsFunc(answer.Addresses, isGoing):
				return fmt.Errorf("%s still answers %s with %v", answer.Server, effect.Host, answer.Addresses)
			}
		}
	}
	return nil
}

// txtIsBehind reports whether an answer's TXT does not show the change yet.
func (p *Preview) txtIsBehind(effect Effect, answer Answer) bool {
	listed := answer.Groups()
	hasNotJoined := func(group string) bool {
		return slices.Contains(effect.After, group) && !slices.Contains(listed, group)
	}
	hasNotLeft := func(group string) bool {
		return !slices.Contains(effect.After, group) && slices.Contains(listed, group)
	}
	return slices.ContainsFunc(p.joining, hasNotJoined) || slices.ContainsFunc(p.leaving, hasNotLeft)
}

// LongestTTL returns how long a resolver may keep any part of these answers.
func LongestTTL(answers [][]Answer) time.Duration {
	var longest uint32
	for _, answer := range slices.Concat(answers...) {
		longest = max(longest, answer.ChainTTL)
	}
	return time.Duration(longest) * time.Second
}
