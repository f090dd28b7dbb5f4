package sim

import (
	"slices"
	"strings"
	"time"
)

// The exploration plays every sequence of some acts, up to a depth, against two sites and a witness. Each act but
// the first is tried at every moment at which the protocol is in another state: just after each write of a ballot,
// while the checks are failing, and once all has settled. All faults then end together.

const exploredFleet = `
	replicas 1 1 1
	addresses 1 1 0
	corefile within 10s
	corefile priority a b
	policy manual`

const (
	firstActAt = 13 * time.Second
	// detecting is after some checks have failed, and before a verdict. By settled, any move has been made.
	detecting, settled = 2500 * time.Millisecond, 15 * time.Second
	repair             = "repair"
)

// acts are each one or two events. The witness is c.
var acts = []string{
	"app a 503", "balancer a", "cluster a drops", "cluster c drops",
	"cut a both all; cut all both a", "cut b both all; cut all both b", "cut c both all; cut all both c",
	"cut a both all", "cut b both all", "cut all both a", "cut all api b",
	"cut a both b; cut b both a", "api a refuses", "freeze b", "restart b fresh for 1s", "promote b", repair,
}

// Path is some acts, and when they are played.
type Path struct {
	events []Event
	lastAt time.Duration
}

// FirstPaths returns those of one act.
func FirstPaths() []Path { return Path{}.followedAt(firstActAt) }

func (p Path) followedAt(at time.Duration) (paths []Path) {
	for _, act := range acts {
		if next := p.with(act, at); !slices.EqualFunc(next.events, p.events, func(a, b Event) bool { return a.String() == b.String() }) {
			paths = append(paths, next)
		}
	}
	return paths
}

// with leaves out an event that is in force already.
func (p Path) with(act string, at time.Duration) Path {
	next := Path{events: slices.Clone(p.events), lastAt: at}
	if act == repair {
		for i := range next.events {
			if event := &next.events[i]; event.For == 0 && event.Kind != Promote {
				event.For = at - event.At
			}
		}
		return next
	}
	for line := range strings.SplitSeq(act, ";") {
		event, err := parseEvent(at.String(), strings.Fields(line))
		if err != nil {
			panic(err) // the acts are constant
		}
		isInForce := func(old Event) bool {
			return old.For == 0 && old.Kind == event.Kind && old.Target == event.Target && slices.Equal(old.Words, event.Words)
		}
		if !slices.ContainsFunc(next.events, isInForce) {
			next.events = append(next.events, event)
		}
	}
	return next
}

// Script returns the path's history.
func (p Path) Script() Script {
	script, err := Parse(exploredFleet)
	if err != nil {
		panic(err) // the fleet is constant
	}
	script.Events = p.with(repair, p.lastAt+settled+time.Second).events
	return script
}

// Play runs the path's history, and returns all the paths that are one act longer.
func (p Path) Play() ([]Path, error) {
	w, err := newWorld(p.Script(), nil)
	if err != nil {
		return nil, err
	}
	if err := w.run(); err != nil {
		return nil, err
	}
	moments := []time.Duration{p.lastAt + detecting, p.lastAt + settled}
	for _, at := range w.turns {
		if at > p.lastAt && at < p.lastAt+settled {
			moments = append(moments, at.Truncate(time.Millisecond)+time.Millisecond)
		}
	}
	slices.Sort(moments)
	var longer []Path
	for _, at := range slices.Compact(moments) {
		longer = append(longer, p.followedAt(at)...)
	}
	return longer, nil
}
