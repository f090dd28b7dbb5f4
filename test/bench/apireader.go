package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"example.com/coredns-activegroups/test/lab"
)

// reader is a running name server, with its own routes to the two API servers.
type reader struct {
	*lab.Server
	own, other *route
	// peerName is its name for the other cluster.
	peerName string
}

// alarms counts the times that it has logged the loss of a cluster.
func (r *reader) alarms() int { return strings.Count(r.Log(), "is out of sight: ") }

// inSight returns nil if it has read the other cluster, and has not lost it since.
func (r *reader) inSight() error { return hasInSight(r.Server, r.peerName) }

// setting is what a reader is started with.
type setting struct {
	// namespaces is how many it names. With none it reads all.
	namespaces int
	within     string
	protocol   lab.Protocol
}

// withReader runs a trial on a new reader, once that has the other cluster in sight.
func (a *apiLab) withReader(ctx context.Context, b *build, with setting, trial func(*reader) error) error {
	r, err := a.startReader(ctx, b, with)
	if err != nil {
		return err
	}
	defer r.Kill()
	if err := trial(r); err != nil {
		return fmt.Errorf("%w\n%s", err, r.Tail())
	}
	return nil
}

func (a *apiLab) startReader(ctx context.Context, b *build, with setting) (*reader, error) {
	a.starting.Lock()
	defer a.starting.Unlock()
	name := fmt.Sprint("reader-", a.readers.Add(1))
	other, err := a.newPeerRoute(name, with.protocol)
	if err != nil {
		return nil, err
	}
	r, err := a.launch(b, name, with, other)
	if err != nil {
		return nil, err
	}
	return r, r.Await(ctx, r.inSight)
}

func (a *apiLab) untilInSight(ctx context.Context, r *reader) error {
	return a.Poll(ctx, sightInterval, lab.Patience, r.inSight)
}

// launch starts a build with the stanza of deploy/base, and does not wait for it.
func (a *apiLab) launch(b *build, name string, with setting, other *route) (*reader, error) {
	own, err := a.newRoute(a.own, lab.ServerAccount, lab.HTTP2)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := a.WriteFile(name+"/own.kubeconfig", own.kubeconfig)
	if err != nil {
		return nil, err
	}
	// The Secret's name is the peer's, and its label keeps it from the other readers.
	peer := name + "-peer"
	if err := a.own.PutSecret(lab.Secret{
		Metadata:   lab.Metadata{Namespace: lab.ServerNamespace, Name: peer, Labels: map[string]string{"reader": name}},
		StringData: map[string]string{"kubeconfig": other.kubeconfig},
	}); err != nil {
		return nil, err
	}

	s := a.own.NewServer(name, lab.Corefile{})
	options := []string{
		"cluster " + a.own.Name,
		"kubeconfig " + kubeconfig,
		"peer_secrets " + lab.ServerNamespace + " reader=" + name,
		"status " + s.StatusAddress,
		"state " + filepath.Join(a.Dir, name, "state"),
	}
	if with.within != "" {
		options = append(options, "within "+with.within)
	}
	s.Corefile.Whole = fmt.Sprintf("%s:%s {\n%smetadata\nactivegroups {\n%s\n}\nkuadrant {\nkubeconfig %s\n}\n}\n",
		lab.Zone, s.Port(), s.Preamble(), strings.Join(options, "\n"), kubeconfig)
	s.Command[0] = b.path
	// The variable gives both plugins their `namespaces`.
	s.Env = []string{"WATCH_NAMESPACES=" + strings.Join(namespaceNames(with.namespaces), ",")}

	return &reader{Server: s, own: own, other: other, peerName: peer}, s.Launch()
}

func hasInSight(s *lab.Server, cluster string) error {
	if err := s.Ready(); err != nil {
		return err
	}
	inSight, err := s.Metric(fmt.Sprintf("coredns_activegroups_cluster_in_sight{cluster=%q}", cluster))
	if err == nil && inSight == 0 {
		return errors.New(cluster + " is out of sight")
	}
	return err
}
