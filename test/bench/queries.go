package main

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"example.com/coredns-activegroups/test/lab"
)

// pair is one process with a block for the chain and a block for whoami, which share a heap and a collector.
type pair struct {
	*server
	chain, whoami *load
}

// startPair puts the lines of inBoth into both blocks. It does not wait for the server.
func (b *build) startPair(f *fleet, file string, inBoth func(*lab.Server) string, withChain string) (*pair, error) {
	_, whoamiPort, err := net.SplitHostPort(f.lab.Address())
	if err != nil {
		return nil, err
	}
	s, err := b.start(f, func(s *lab.Server) string {
		chain := inBoth(s) + withChain + s.ActiveGroups() + s.Kuadrant()
		whoami := "bind 127.0.0.1\n" + inBoth(s) + "whoami"
		return fmt.Sprintf("%s}\n%s:%s {\n%s", chain, lab.Zone, whoamiPort, whoami)
	})
	if err != nil {
		return nil, err
	}
	return &pair{server: s, chain: s.load(file), whoami: &load{server: s, port: whoamiPort, file: file}}, nil
}

// builds returns ours, and then the peer if there is one.
func (b *bench) builds() []*build { return listBuilds(b.ours, b.peer) }

// ofPeer describes the second of a list that has one entry for each of builds. It is empty with no peer.
func ofPeer[T any](each []T, describe func(T) string) string {
	if len(each) < 2 {
		return ""
	}
	return describe(each[1])
}

func (p *pair) describeRatio() string {
	return fmt.Sprintf("%.2f× (%s)", p.chain.over(p.whoami), p.chain.against(p.whoami))
}

func (b *bench) queries(ctx context.Context, large *server) error {
	progress("Measuring CPU per query")
	few, err1 := b.queryFile("few", b.small, addressQuery)
	many, err2 := b.queryFile("many", b.large, addressQuery)
	texts, err3 := b.queryFile("texts", b.small, func(host string) string { return lab.TXTName(host) + " TXT" })
	small, err4 := b.ours.serve(ctx, b.small)
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return err
	}
	defer small.Kill()
	fewHosts, manyHosts := small.load(few), large.load(many)
	loads := []*load{fewHosts, manyHosts}

	var pairs []*pair
	for _, binary := range b.builds() {
		p, err := binary.startPair(b.small, few, func(*lab.Server) string { return "metadata\n" }, "")
		if err != nil {
			return err
		}
		defer p.Kill()
		if err := p.untilAnswering(ctx); err != nil {
			return err
		}
		pairs = append(pairs, p)
		loads = append(loads, p.whoami, p.chain)
	}
	ours := pairs[0]
	txt := ours.load(texts)
	if err := measure(ctx, append(loads, txt)...); err != nil {
		return err
	}

	b.results.add("CPU per query, four-step chain, against `whoami`", "%.2f×", ours.chain.over(ours.whoami), 1.15,
		ours.chain.against(ours.whoami), ofPeer(pairs, (*pair).describeRatio))
	b.results.add("CPU per query, active-groups TXT, against `whoami`", "%.2f×", txt.over(ours.whoami), 1.1, txt.against(ours.whoami), "")
	b.results.add(fmt.Sprintf("CPU per query, chain, %d hosts against %d", b.large.hosts, b.small.hosts), "%.2f×",
		manyHosts.over(fewHosts), 1.2, manyHosts.against(fewHosts), "")
	return cmp.Or(ours.chain.profile(ctx, "queries.prof"), ours.whoami.profile(ctx, "whoami.prof"))
}
