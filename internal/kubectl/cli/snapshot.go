package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/views"
	"example.com/coredns-activegroups/internal/object"
)

// snapshot is the clusters as a command has read them.
type snapshot struct {
	*fleet.Fleet
	heard       fleet.Heard
	decided     *fleet.Decided
	viewServers []views.Server
	nameServers []string
	// unasked names the clusters that may have a name server which is not among nameServers.
	unasked []string
	// silentServers names each name server that gave no reply, with the cause.
	silentServers []string
}

// load reads the clusters, and what their name servers have decided.
func (a *app) load(ctx context.Context) (*snapshot, error) {
	s, err := a.read(ctx)
	if err != nil {
		return nil, err
	}
	defer views.Close(s.viewServers)
	a.noteGaps(s)
	s.hear(ctx)
	for _, note := range s.missingViews() {
		a.note(note)
	}
	return s, nil
}

// read reads the clusters, and finds their name servers. The snapshot has no decision yet.
func (a *app) read(ctx context.Context) (*snapshot, error) {
	if err := a.checkStatusURLs(); err != nil {
		return nil, err
	}
	f, err := a.connect()
	if err != nil {
		return nil, err
	}
	f.Load(ctx)
	s := &snapshot{Fleet: f, nameServers: a.nameServers}
	if len(f.Reachable()) == 0 {
		return nil, errors.New("no cluster could be read: " + strings.Join(s.unreachable(), "; "))
	}
	if len(s.nameServers) == 0 {
		s.nameServers = f.NameServers()
		s.unasked = f.ClustersWithUnknownServers()
	}
	s.viewServers = a.viewServers(s)
	return s, nil
}

// noteGaps says what could not be read.
func (a *app) noteGaps(s *snapshot) {
	f := s.Fleet
	if len(a.nameServers) == 0 && !f.Complete() {
		a.note("the name server of a cluster that was not read is not asked, unless it is in --nameservers")
	}
	for _, unread := range f.Unread() {
		a.note(unread)
	}
	if f.Settings.Note != "" {
		a.note(f.Settings.Note)
	}
	for _, forbidden := range f.Forbidden() {
		a.note(forbidden + ", so the name servers may decide otherwise than is shown")
	}
}

// hosts returns the named hosts or, with no names, all of them.
func (s *snapshot) hosts(names ...string) ([]fleet.Host, error) {
	all := s.decided.AllHosts()
	if len(names) == 0 {
		return all, nil
	}
	var found []fleet.Host
	for _, name := range names {
		i := indexOfHost(all, dnsutil.Canonical(name))
		if i < 0 {
			suggestion := fleet.SuggestHost(name, all)
			return nil, s.withUnreachable(fmt.Errorf("no cluster that was read has the host %q%s", name, suggestion))
		}
		found = append(found, all[i])
	}
	return found, nil
}

// indexOfHost finds the host of that name or, failing that, the wildcard host directly below the name.
func indexOfHost(hosts []fleet.Host, name string) int {
	if i := slices.IndexFunc(hosts, func(h fleet.Host) bool { return h.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(hosts, func(h fleet.Host) bool { return object.BaseName(h.Name) == name })
}

// ask returns the name servers' answers for each host, and notes which servers gave no reply.
func (s *snapshot) ask(ctx context.Context, hosts []fleet.Host) [][]fleet.Answer {
	answers := fleet.Ask(ctx, s.nameServers, questionsFor(hosts))
	s.noteSilentServers(answers)
	return answers
}

func questionsFor(hosts []fleet.Host) []fleet.Question {
	questions := make([]fleet.Question, len(hosts))
	for i, host := range hosts {
		questions[i] = fleet.Question{Host: host.Name, Scope: host.Scope()}
	}
	return questions
}

func (s *snapshot) noteSilentServers(answers [][]fleet.Answer) {
	s.silentServers = nil
	for _, answer := range slices.Concat(answers...) {
		if !answer.Unreachable {
			continue
		}
		failure := fmt.Sprintf("name server %s: %s", answer.Server, answer.Error)
		if !slices.Contains(s.silentServers, failure) {
			s.silentServers = append(s.silentServers, failure)
		}
	}
}

// askReads returns which kinds each name server reads. A server answers that only for a scope, so it takes a host.
func (s *snapshot) askReads(ctx context.Context) []fleet.Reads {
	for host := range s.decided.Hosts() {
		return fleet.AskReads(ctx, s.nameServers, host.Scope())
	}
	return nil
}

// whyNotRead says why some name server may not read a kind. It is empty if they all do.
func (s *snapshot) whyNotRead(ctx context.Context, kind fleet.Kind) []string {
	var reasons []string
	if len(s.nameServers) == 0 {
		reasons = append(reasons, "no name server is known (give --nameservers)")
	}
	for _, cluster := range s.unasked {
		reasons = append(reasons, "the name server in "+cluster+" is not known (give --nameservers)")
	}
	for _, reads := range s.askReads(ctx) {
		switch {
		case reads.Err != nil:
			reasons = append(reasons, fmt.Sprintf("name server %s does not answer", reads.Server))
		case !reads.Has(kind):
			reasons = append(reasons, fmt.Sprintf("name server %s does not read %s", reads.Server, kind))
		}
	}
	return reasons
}

// unreachable names each cluster and name server that failed, with the cause.
func (s *snapshot) unreachable() []string {
	failures := []string{}
	for _, c := range s.Clusters {
		if c.Err != nil {
			failures = append(failures, fmt.Sprintf("cluster %s: %v", c.Name, c.Err))
		}
	}
	for _, name := range s.LeftOut {
		failures = append(failures, fmt.Sprintf("cluster %s: it is a peer, but not in --contexts", name))
	}
	return append(failures, s.silentServers...)
}

// withUnreachable adds what was unreachable to an error, because that may be its cause.
func (s *snapshot) withUnreachable(err error) error {
	for _, failure := range s.unreachable() {
		err = fmt.Errorf("%w; %s", err, failure)
	}
	return err
}

// partialError returns an error if anything was unreachable.
func (s *snapshot) partialError() error {
	failures := s.unreachable()
	if len(failures) == 0 {
		return nil
	}
	return exitError{errors.New("the result is partial: " + strings.Join(failures, "; ")), exitPartial}
}
