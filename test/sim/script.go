// Package sim runs a whole fleet in virtual time: the product's own step and zone in every
// replica, and models of the API servers, operators, networks and applications around them.
// It holds the answers against what was really true. README.md has the scripts' language.
package sim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/coredns-activegroups/api/v1alpha1"
)

// Script is one history: a fleet, and what happens to it.
type Script struct {
	// Seed draws all that the script leaves open, such as delays and the phases of checks.
	Seed uint64
	// Replicas has the number of name servers in each cluster. The clusters are named a, b, c and so on.
	Replicas []int
	// Addresses has the number of each cluster's gateway addresses. It is 1 where the list ends, and 0 for a witness.
	Addresses []int
	Hosts     []string
	// Corefile has more lines for the activegroups stanza.
	Corefile []string
	// Manual, Together and Failover are those of a FailoverPolicy for all the hosts.
	Manual, Together bool
	Failover         v1alpha1.Failover
	// Check is the protocol of that policy's own health check, if it has one.
	Check          v1alpha1.Protocol
	ProbeInterval  time.Duration
	ProbeThreshold int
	Events         []Event
}

// Event is a fault, an act of a person, or an expectation.
type Event struct {
	At time.Duration
	// For is how long it lasts. Zero is for ever for a fault, and one moment for all else.
	For  time.Duration
	Kind Kind
	// Target is a cluster, a replica or "all", and Part is a host or the number of an address.
	Target, Part string
	Words        []string
}

// Kind is what an event does.
type Kind string

// The kinds of event.
const (
	App      Kind = "app"
	Gateway  Kind = "gateway"
	Balancer Kind = "balancer"
	Cluster  Kind = "cluster"
	Hairpin  Kind = "hairpin"
	Firewall Kind = "firewall"
	Cut      Kind = "cut"
	API      Kind = "api"
	Leases   Kind = "leases"
	Stall    Kind = "stall"
	Operator Kind = "operator"
	Restart  Kind = "restart"
	Freeze   Kind = "freeze"
	Restore  Kind = "restore"
	Record   Kind = "record"
	Prune    Kind = "prune"
	Secret   Kind = "secret"
	Drain    Kind = "drain"
	Promote  Kind = "promote"
	Expect   Kind = "expect"
	ServFail Kind = "servfail"
)

const all = "all"

// firstWords has the words that may come after each kind's target. A kind with none takes no word, or takes names.
var firstWords = map[Kind][]string{
	App:      {"503", "404", "hangs", "slow", "50%", "80%", "hangs-50%", "flaps", "overloads"},
	Gateway:  {"refuses", "drops"},
	Cluster:  {"refuses", "drops", "freezes"},
	Firewall: {"403", "tls"},
	Cut:      {"api", "gateway", "both"},
	API:      {"refuses", "silent", "slow"},
	Operator: {"dead", "lags"},
	Restart:  {"stored", "fresh", "reordered"},
	Balancer: nil, Hairpin: nil, Leases: nil, Stall: nil, Record: nil, Prune: nil, Secret: nil, Drain: nil, Promote: nil, Expect: nil,
	Freeze: nil, Restore: nil, ServFail: nil,
}

func (e *Event) how() string { return e.Words[0] }

func (e *Event) isExpectation() bool { return e.Kind == Expect || e.Kind == ServFail }

func (e *Event) isActiveAt(now time.Duration) bool {
	return now >= e.At && (e.For == 0 || now < e.At+e.For)
}

// Parse reads a script.
func Parse(text string) (Script, error) {
	script := Script{Hosts: []string{"echo"}, ProbeInterval: 30 * time.Second, ProbeThreshold: 2}
	for line := range strings.Lines(text) {
		code, _, _ := strings.Cut(line, "#")
		words := strings.Fields(code)
		if len(words) == 0 {
			continue
		}
		if err := script.parseLine(words[0], words[1:]); err != nil {
			return Script{}, fmt.Errorf("%q: %w", strings.TrimSpace(line), err)
		}
	}
	if len(script.Replicas) == 0 {
		return Script{}, errors.New("the script has no `replicas` line")
	}
	return script, script.checkNames()
}

func (s *Script) parseLine(first string, rest []string) (err error) {
	if len(rest) == 0 {
		return errors.New("the line is too short")
	}
	switch first {
	case "seed":
		s.Seed, err = strconv.ParseUint(rest[0], 10, 64)
	case "replicas":
		s.Replicas, err = parseNumbers(rest)
	case "addresses":
		s.Addresses, err = parseNumbers(rest)
	case "hosts":
		s.Hosts = rest
	case "corefile":
		s.Corefile = append(s.Corefile, strings.Join(rest, " "))
	case "policy":
		s.Manual, s.Together = slices.Contains(rest, "manual"), slices.Contains(rest, "together")
		if i := slices.Index(rest[:len(rest)-1], "check"); i >= 0 {
			s.Check = v1alpha1.Protocol(rest[i+1])
		}
		if i := slices.Index(rest[:len(rest)-1], "failover"); i >= 0 {
			s.Failover = v1alpha1.Failover(rest[i+1])
		}
	case "probes":
		if s.ProbeInterval, err = time.ParseDuration(rest[0]); err == nil {
			s.ProbeThreshold, err = strconv.Atoi(rest[len(rest)-1])
		}
	default:
		var event Event
		event, err = parseEvent(first, rest)
		s.Events = append(s.Events, event)
	}
	return err
}

func parseNumbers(words []string) (numbers []int, err error) {
	numbers = make([]int, len(words))
	for i, word := range words {
		if numbers[i], err = strconv.Atoi(word); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

func parseEvent(at string, words []string) (event Event, err error) {
	if event.At, err = time.ParseDuration(at); err != nil {
		return Event{}, err
	}
	if last := len(words) - 1; last > 0 && words[last-1] == "for" {
		if event.For, err = time.ParseDuration(words[last]); err != nil {
			return Event{}, err
		}
		words = words[:last-1]
	}
	if len(words) < 2 {
		return Event{}, errors.New("an event needs a kind and a target")
	}
	event.Kind, event.Words = Kind(words[0]), words[2:]
	event.Target, event.Part, _ = strings.Cut(words[1], "/")

	allowed, isKnown := firstWords[event.Kind]
	switch {
	case !isKnown:
		return Event{}, fmt.Errorf("there is no event %q", event.Kind)
	case allowed != nil && (len(event.Words) == 0 || !slices.Contains(allowed, event.how())):
		return Event{}, fmt.Errorf("the target must be followed by one of %v", allowed)
	case event.Kind == Cut && len(event.Words) != 2, event.Kind == Stall && len(event.Words) != 1:
		return Event{}, errors.New("the line must name the cluster at the other end")
	}
	return event, nil
}

// checkNames keeps a slip from making a fault that hits nothing, and so a scenario that shows nothing.
func (s *Script) checkNames() error {
	known := append([]string{all}, s.Hosts...)
	for i, replicas := range s.Replicas {
		known = append(known, clusterName(i))
		for n := range replicas {
			known = append(known, replicaName(i, n))
		}
	}
	for _, event := range s.Events {
		if !slices.Contains(known, event.Target) {
			return fmt.Errorf("%q: the fleet has no %s", event, event.Target)
		}
	}
	return nil
}

func (s *Script) isWitness(cluster string) bool {
	i := slices.Index(s.Addresses, 0)
	return i >= 0 && clusterName(i) == cluster
}

func clusterName(index int) string { return string(rune('a' + index)) }

func replicaName(cluster, index int) string { return clusterName(cluster) + strconv.Itoa(index+1) }

// String returns the text that Parse reads.
func (s Script) String() string {
	numbers := func(list []int) string { return strings.Trim(fmt.Sprint(list), "[]") }
	lines := []string{fmt.Sprint("seed ", s.Seed), "replicas " + numbers(s.Replicas)}
	if len(s.Addresses) > 0 {
		lines = append(lines, "addresses "+numbers(s.Addresses))
	}
	lines = append(lines, "hosts "+strings.Join(s.Hosts, " "), fmt.Sprint("probes ", s.ProbeInterval, " ", s.ProbeThreshold))
	for _, line := range s.Corefile {
		lines = append(lines, "corefile "+line)
	}
	policy := "policy"
	if s.Manual {
		policy += " manual"
	}
	if s.Together {
		policy += " together"
	}
	if s.Failover != "" {
		policy += " failover " + string(s.Failover)
	}
	if s.Check != "" {
		policy += " check " + string(s.Check)
	}
	if policy != "policy" {
		lines = append(lines, policy)
	}
	for _, event := range s.Events {
		lines = append(lines, event.String())
	}
	return strings.Join(lines, "\n") + "\n"
}

func (e Event) String() string {
	target := e.Target
	if e.Part != "" {
		target += "/" + e.Part
	}
	words := append([]string{fmt.Sprintf("%gs", e.At.Seconds()), string(e.Kind), target}, e.Words...)
	if e.For > 0 {
		words = append(words, "for", fmt.Sprintf("%gs", e.For.Seconds()))
	}
	return strings.Join(words, " ")
}
