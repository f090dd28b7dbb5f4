package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/views"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// snapshot is the clusters as a command has read them.
type snapshot struct {
	*fleet.Fleet
	heard       fleet.Heard
	all         fleet.Hosts
	viewServers []views.Server
	nameServers []string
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

// read reads the clusters, and finds their name servers. The snapshot has no hosts yet.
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
		a.note(forbidden)
	}
}

// hosts returns the named hosts or, with no names, all of them.
func (s *snapshot) hosts(names ...string) (fleet.Hosts, error) {
	if len(names) == 0 {
		return s.all, nil
	}
	var found fleet.Hosts
	for _, name := range names {
		i := indexOfHost(s.all, dnsutil.Display(dnsutil.Canonical(name)))
		if i < 0 {
			suggestion := fleet.SuggestHost(name, s.all.Names())
			return nil, s.withUnreachable(fmt.Errorf("no cluster that was read has the host %q%s", name, suggestion))
		}
		found = append(found, s.all[i])
	}
	return found, nil
}

// answeringFor turns URLs, and names under wildcards, into the hosts that answer for them. It is only
// for commands that show: a drain of one name must not be taken for that of a whole wildcard.
func (s *snapshot) answeringFor(typed []string) []string {
	var names []string
	for _, text := range typed {
		search := report.NewSearch(text)
		if indexOfHost(s.all, string(search)) >= 0 {
			names = append(names, string(search))
			continue
		}
		names = append(names, cmp.Or(search.Host(func(host string) bool { return slices.Contains(s.all.Names(), host) }), text))
	}
	return names
}

// indexOfHost finds the host of that name or, failing that, the wildcard host directly below the name.
func indexOfHost(hosts fleet.Hosts, name string) int {
	if i := slices.IndexFunc(hosts, func(h fleet.Host) bool { return h.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(hosts, func(h fleet.Host) bool { return object.BaseName(h.Name) == name })
}

// ask returns the name servers' answers for each host, and notes which servers gave no reply.
func (s *snapshot) ask(ctx context.Context, hosts fleet.Hosts) [][]fleet.Answer {
	answers := fleet.Ask(ctx, s.nameServers, hosts.Questions())
	s.noteSilentServers(answers)
	return answers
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

// leaveOutSilentServers is for a promotion, whose old primary may have died with its name server.
func (s *snapshot) leaveOutSilentServers() {
	answering := slices.DeleteFunc(slices.Clone(s.nameServers), func(server string) bool {
		return slices.ContainsFunc(s.silentServers, func(failure string) bool { return strings.HasPrefix(failure, "name server "+server+": ") })
	})
	if len(answering) > 0 {
		s.nameServers = answering
	}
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
