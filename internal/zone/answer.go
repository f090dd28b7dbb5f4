package zone

import (
	"errors"
	"slices"
	"strconv"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/rdata"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// answerKey is the same for endpoints that belong in the same answer.
type answerKey struct {
	name    string
	rrtype  uint16
	routing routing
	geo     string
	setID   string
	targets string
}

func (e *endpoint) answerKey() answerKey {
	key := answerKey{name: e.name, rrtype: e.rrtype, routing: e.routing, geo: e.geo, setID: e.setID}
	// Weighted endpoints are alternatives, unless they are copies of the same one. With no set identifier, the targets tell.
	if e.routing == byWeight && e.setID == "" {
		var targets []byte
		for _, t := range e.targets {
			targets = strconv.AppendQuote(targets, t.value)
		}
		key.targets = string(targets)
	}
	return key
}

// mostUnindexed is the most targets that are searched one by one.
const mostUnindexed = 8

// answer is an endpoint to which others are being added. Adding one costs the same however many came before.
type answer struct {
	*endpoint
	// size is the sum of the targets' rdata.Size.
	size int
	// positions finds a target by its value. It is nil while there are few.
	positions map[string]int
}

// newAnswer removes the repeats among an endpoint's targets.
func newAnswer(e *endpoint) *answer {
	a := &answer{endpoint: e}
	targets := e.targets
	e.targets = targets[:0]
	a.addTargets(targets)
	return a
}

// add joins an endpoint to the answer, or says why there is no room for its targets.
func (a *answer) add(e *endpoint, isSource bool) error {
	count, size := len(a.targets), a.size
	a.addTargets(e.targets)
	if err := a.checkSize(); err != nil {
		for _, t := range a.targets[count:] {
			delete(a.positions, t.value)
		}
		a.targets, a.size = a.targets[:count], size
		return err
	}
	a.ttl = min(a.ttl, e.ttl)
	// A source record is newer than the operator's copy of it.
	if isSource {
		a.weight = e.weight
	}
	return nil
}

func (a *answer) addTargets(targets []target) {
	for _, t := range targets {
		if i, found := a.find(t.value); found {
			a.targets[i].rank = jointRank(a.targets[i].rank, t.rank)
			continue
		}
		if a.positions != nil {
			a.positions[t.value] = len(a.targets)
		}
		a.targets = append(a.targets, t)
		a.size += rdata.Size(t.rr)
	}
}

// jointRank is the rank of a target that two endpoints have. The worse one counts: *.<host> shares its names with
// <host> and has no probes, so it must not bring back an address that <host> knows to be down.
// A last resort is answered even if it is also a failed gateway.
func jointRank(a, b steering.Rank) steering.Rank {
	if min(a, b) == steering.LastResort {
		return steering.LastResort
	}
	return max(a, b)
}

func (a *answer) find(value string) (i int, found bool) {
	if a.positions == nil && len(a.targets) <= mostUnindexed {
		i = slices.IndexFunc(a.targets, func(t target) bool { return t.value == value })
		return i, i >= 0
	}
	if a.positions == nil {
		a.positions = map[string]int{}
		for position, t := range a.targets {
			a.positions[t.value] = position
		}
	}
	i, found = a.positions[value]
	return i, found
}

func (a *answer) checkSize() error {
	if len(a.targets) > 1 && a.rrtype == dns.TypeDNAME {
		return errors.New("it would be a second DNAME")
	}
	return object.CheckAnswerSize(len(a.targets), a.size)
}
