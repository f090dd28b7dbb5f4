package fleet

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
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
	// Hosts are all in the scopes that it bears on, as it leaves them. Effects has an entry for each.
	Hosts   []Host
	Effects []Effect

	// before has the same hosts as they are.
	before []Host
	// joining and leaving are the groups that the TXT has to gain and lose, where an effect says so.
	// Other groups are not waited for: they may be unhealthy, or in a cluster that was not read.
	joining, leaving []string
}

// newPreview compares two decisions on some scopes, and on any others whose active set differs.
func newPreview(before, after *Decided, scopes map[string]bool) Preview {
	scopes = maps.Clone(scopes)
	for scope := range after.Scopes() {
		if !slices.Equal(scope.Decision.Active, before.Scope(scope.Name).Decision.Active) {
			scopes[scope.Name] = true
		}
	}
	p := Preview{Hosts: after.hostsIn(scopes), Effects: []Effect{}, before: before.hostsIn(scopes)}
	for i, host := range p.Hosts {
		p.Effects = append(p.Effects, effectOn(p.before[i], host))
	}
	return p
}

func effectOn(before, after Host) Effect {
	withheldBefore := steering.Withheld(before.Host)
	withheldAfter := steering.Withheld(after.Host)
	return Effect{
		Host:   dnsutil.Display(after.Name),
		Before: before.Decision.Active,
		After:  after.Decision.Active,
		Going:  without(withheldAfter, withheldBefore),
		Coming: without(withheldBefore, withheldAfter),
		Basis:  before.Served.Basis(),
	}
}

// without returns the addresses that are not among others, as they are displayed.
func without(addresses, others []string) []string {
	kept := []string{}
	for _, address := range addresses {
		if !slices.Contains(others, address) {
			kept = append(kept, dnsutil.Display(address))
		}
	}
	return kept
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
