package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

const (
	manyNamespaces = 20
	// faultRounds is not -rounds, because a round can take half a minute.
	faultRounds = 3
	// defaultGrace is in seconds.
	defaultGrace = 5
)

// apiSection measures our binary, and the peer if there is one, against real API servers.
type apiSection struct {
	*apiLab
	// peer is nil without -peer.
	ours, peer *build
	results    *report
}

func apiLoadAndSight(ctx context.Context, results *report) error {
	a, err := startAPILab(ctx)
	if err != nil {
		return err
	}
	defer a.Close()
	section := &apiSection{apiLab: a, results: results}
	section.ours, section.peer, err = findBuilds()
	if err != nil {
		return err
	}
	// The loads come first, because a stalled watch is timed with a change that every server acts on.
	if err := section.loads(ctx); err != nil {
		return err
	}
	return section.faults(ctx)
}

// loadCase is a setting under a condition, and what came of it.
type loadCase struct {
	name   string
	with   setting
	impose condition
	ours   apiLoad
	// peer is nil without -peer.
	peer *apiLoad
}

// rateLimit is the target, in requests a second.
func (s setting) rateLimit() float64 {
	if s.namespaces > 1 {
		return 3
	}
	return 1
}

func (s *apiSection) loads(ctx context.Context) error {
	many := setting{namespaces: manyNamespaces}
	idle := []*loadCase{
		{name: "the shipped stanza", impose: answering},
		{name: "`within 10s`", with: setting{within: "10s"}, impose: answering},
		{name: "`within 5s`", with: setting{within: "5s"}, impose: answering},
		{name: "20 namespaces", with: many, impose: answering},
		{name: "20 namespaces and `within 10s`", with: setting{namespaces: manyNamespaces, within: "10s"}, impose: answering},
		{name: "20 namespaces and `within 5s`", with: setting{namespaces: manyNamespaces, within: "5s"}, impose: answering},
	}
	refused := []*loadCase{
		{name: "429 while the watches run", impose: throttled},
		{name: "429 while the watches run, 20 namespaces", with: many, impose: throttled},
		{name: "429 after the watches broke, 20 namespaces", with: many, impose: throttledWithoutWatches},
	}
	atHome := &loadCase{name: "429 while the watches run, `within 5s`", with: setting{within: "5s"}, impose: throttledAtHome}
	down := &loadCase{name: "503", impose: unavailable}
	downMany := &loadCase{name: "503, 20 namespaces", with: many, impose: unavailable}

	progress("Counting requests for %s", loadWindow)
	var trials, peerTrials []func() error
	for _, c := range slices.Concat(idle, refused, []*loadCase{atHome, down, downMany}) {
		trials = append(trials, s.loadTrial(ctx, s.ours, c.with, c.impose, &c.ours))
		if s.peer != nil {
			c.peer = new(apiLoad)
			peerTrials = append(peerTrials, s.loadTrial(ctx, s.peer, c.with, c.impose, c.peer))
		}
	}
	if err := cmp.Or(sideBySide(trials), sideBySide(peerTrials)); err != nil {
		return err
	}

	const rate = "Requests a second to "
	for _, c := range idle {
		if c.ours.lostSight {
			return fmt.Errorf("an idle server with %s lost sight of a cluster", c.name)
		}
		s.results.add(rate+"its own API server, idle, "+c.name, "%.2f", c.ours.own, c.with.rateLimit(), "", c.peerText(apiLoad.ownText))
		s.results.add(rate+"a peer's API server, idle, "+c.name, "%.2f", c.ours.other, c.with.rateLimit(), "", c.peerText(apiLoad.otherText))
	}
	for _, c := range append(refused, down, downMany) {
		s.results.compare(rate+"a peer that answers "+c.name, c.ours.otherText(), c.peerText(apiLoad.otherText))
	}
	s.results.compare(rate+"its own API server that answers "+atHome.name, atHome.ours.ownText(), atHome.peerText(apiLoad.ownText))
	s.results.add("The longest wait between retries under 503", "%.1f s", down.ours.longestGap, defaultGrace, "", down.peerText(apiLoad.gapText))
	return nil
}

func (c *loadCase) peerText(text func(apiLoad) string) string {
	if c.peer == nil {
		return ""
	}
	return text(*c.peer)
}

func (l apiLoad) ownText() string   { return l.rateText(l.own) }
func (l apiLoad) otherText() string { return l.rateText(l.other) }
func (l apiLoad) gapText() string   { return fmt.Sprintf("%.1f s", l.longestGap) }

func (l apiLoad) rateText(rate float64) string {
	if l.lostSight {
		return fmt.Sprintf("%.2f, sight lost", rate)
	}
	return fmt.Sprintf("%.2f, sight kept", rate)
}

// compare adds a figure that has no target, beside the peer's.
func (r *report) compare(measure, figure, peer string) {
	*r = append(*r, row{measure: measure, figure: figure, peer: peer})
	progress("%s: %s (the peer: %s)", measure, figure, cmp.Or(peer, "not run"))
}

func (s *apiSection) faults(ctx context.Context) error {
	faults := []apiFault{refusedConnections, silentLink, silentHTTP1, hungRequests, revokedPermission, stalledWatch}
	ours, peer := make([]series, len(faults)), make([]series, len(faults))
	progress("Timing faults")
	var trials []func() error
	for i, fault := range faults {
		trials = append(trials, s.faultTrial(ctx, s.ours, fault, faultRounds, &ours[i]))
		if s.peer != nil {
			trials = append(trials, s.faultTrial(ctx, s.peer, fault, faultRounds, &peer[i]))
		}
	}
	if err := sideBySide(trials); err != nil {
		return err
	}
	for i, fault := range faults {
		measure := fault.name + ": until the peer is out of sight"
		if fault.name == stalledWatch.name {
			measure = fault.name + ": until a change is acted on"
		}
		var peerText string
		if s.peer != nil {
			peerText = noticeText(slices.Max(peer[i]))
		}
		s.results.add(measure, "%.1f s", slices.Max(ours[i]), fault.limit, fmt.Sprintf("the worst of %.1f", ours[i]), peerText)
	}
	return nil
}
