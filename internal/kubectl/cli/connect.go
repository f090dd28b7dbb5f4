package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// connect returns the clusters, not yet read.
func (a *app) connect() (*fleet.Fleet, error) {
	f := &fleet.Fleet{Namespace: *a.kube.Namespace, ServerNamespace: a.serverNamespace}
	timeout, err := clientcmd.ParseTimeout(a.timeout)
	if err != nil {
		return nil, usageError("--request-timeout: %w", err)
	}
	entries := slices.DeleteFunc(slices.Clone(a.contexts), func(entry string) bool { return strings.TrimSpace(entry) == "" })
	if len(entries) == 0 {
		// In a pod there is no kubeconfig, and no context.
		config, _ := a.kube.ToRawKubeConfigLoader().RawConfig()
		entries = []string{cmp.Or(*a.kube.Context, config.CurrentContext)}
	}
	for i, entry := range entries {
		// For a completion, cobra parses the flags twice.
		if slices.Contains(entries[:i], entry) {
			continue
		}
		name, context, named := strings.Cut(strings.TrimSpace(entry), "=")
		if !named {
			name, context = cmp.Or(name, "this-cluster"), name
		}
		if slices.ContainsFunc(f.Clusters, func(c *fleet.Cluster) bool { return c.Name == name }) {
			return nil, usageError("--contexts has %s twice", name)
		}
		*a.kube.Context = context
		config, err := a.kube.ToRESTConfig()
		if err != nil {
			return nil, usageError("%s: %w", name, err)
		}
		config.QPS, config.Burst, config.Timeout = 200, 200, timeout
		cluster, err := fleet.NewCluster(name, context, config)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		f.Clusters = append(f.Clusters, cluster)
	}
	return f, nil
}

// session is the clusters as they were read.
type session struct {
	*fleet.Fleet
	decided     *fleet.Decided
	nameServers []string
	// silent has the name servers that gave no reply.
	silent []string
}

func (a *app) load(ctx context.Context) (*session, error) {
	f, err := a.connect()
	if err != nil {
		return nil, err
	}
	f.Load(ctx)
	s := &session{Fleet: f, decided: f.Decide(), nameServers: a.nameServers}
	if len(f.Reachable()) == 0 {
		return nil, errors.New("no cluster could be read: " + strings.Join(s.unreachable(), "; "))
	}
	if len(s.nameServers) == 0 {
		if s.nameServers = f.NameServers(); !f.Complete() {
			fmt.Fprintln(a.errOut, "note: the name server of a cluster that was not read is not asked, unless it is in --nameservers")
		}
	}
	if f.Settings.Note != "" {
		fmt.Fprintln(a.errOut, "note:", printable(f.Settings.Note))
	}
	return s, nil
}

// hosts returns the named hosts or, with no names, all of them.
func (s *session) hosts(names ...string) ([]fleet.Host, error) {
	views := s.decided.AllHosts()
	if len(names) == 0 {
		return views, nil
	}
	var found []fleet.Host
	for _, name := range names {
		i := slices.IndexFunc(views, func(v fleet.Host) bool { return v.Name == dnsutil.Canonical(name) })
		if i < 0 {
			i = slices.IndexFunc(views, func(v fleet.Host) bool { return api.BaseName(v.Name) == dnsutil.Canonical(name) })
		}
		if i < 0 {
			return nil, errors.New(strings.Join(append([]string{fmt.Sprintf("no cluster that was read has the host %q", name)}, s.unreachable()...), "; "))
		}
		found = append(found, views[i])
	}
	return found, nil
}

func (s *session) ask(ctx context.Context, hosts []fleet.Host) [][]fleet.Answer {
	questions := make([]fleet.Question, len(hosts))
	for i, host := range hosts {
		questions[i] = fleet.Question{Host: host.Name, Scope: host.Scope()}
	}
	answers := fleet.Ask(ctx, s.nameServers, questions)
	s.silent = nil
	for _, answer := range slices.Concat(answers...) {
		if text := fmt.Sprintf("name server %s: %s", answer.Server, answer.Error); answer.Unreachable && !slices.Contains(s.silent, text) {
			s.silent = append(s.silent, text)
		}
	}
	return answers
}

// unreachable names each cluster and name server that failed, with the cause.
func (s *session) unreachable() []string {
	failures := []string{}
	for _, c := range s.Clusters {
		if c.Err != nil {
			failures = append(failures, fmt.Sprintf("cluster %s: %v", c.Name, c.Err))
		}
	}
	for _, name := range s.LeftOut {
		failures = append(failures, fmt.Sprintf("cluster %s: it is a peer, but not in --contexts", name))
	}
	return append(failures, s.silent...)
}

// partial returns an error if anything was unreachable.
func (s *session) partial() error {
	if failures := s.unreachable(); len(failures) > 0 {
		return exitError{errors.New("the result is partial; unreachable: " + strings.Join(failures, "; ")), exitPartial}
	}
	return nil
}
