package lab

import (
	"net/http"
	"slices"

	"github.com/prometheus/procfs"

	"example.com/coredns-activegroups/internal/failover/check"
)

// Silence says whose requests an application leaves unanswered. Connections are
// still accepted, so a check that only connects does not notice.
type Silence int

// The kinds of silence.
const (
	Answering Silence = iota
	// SilentToPeers ignores the direct checks of other clusters' name servers, as across a partition.
	SilentToPeers
	SilentToAll
)

// SetSilence says whose requests go unanswered from now on.
func (a *App) SetSilence(silence Silence) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.silent = silence
}

// CutOff leaves one name server's requests unanswered, as if its path to this gateway were broken.
func (a *App) CutOff(s *Server) { a.SetPath(s, Silent) }

// Reconnect undoes CutOff.
func (a *App) Reconnect(s *Server) { a.SetPath(s, Open) }

// SetPath says what becomes of one name server's requests. A Refusing path resets them.
func (a *App) SetPath(s *Server, state LinkState) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.paths[s] = state
}

// pathOf returns the state of the path that a request came by.
func (a *App) pathOf(r *http.Request) LinkState {
	everyone, broken := a.brokenPaths()
	if everyone {
		return Silent
	}
	if len(broken) == 0 || r.UserAgent() != check.UserAgent {
		return Open
	}
	socket, found := senderSocket(r)
	if !found {
		// The sender has hung up, and needs no answer.
		return Silent
	}
	for s, state := range broken {
		if s.hasOpen(socket) {
			return state
		}
	}
	return Open
}

func (a *App) brokenPaths() (everyone bool, broken map[*Server]LinkState) {
	replicas := a.cluster.lab.allReplicas()
	a.mu.Lock()
	defer a.mu.Unlock()
	broken = map[*Server]LinkState{}
	for _, s := range replicas {
		isPeer := s.Cluster != a.cluster
		switch {
		case isPeer && a.silent == SilentToPeers:
			broken[s] = Silent
		case a.paths[s] != Open:
			broken[s] = a.paths[s]
		}
	}
	return a.silent == SilentToAll, broken
}

// Sender returns the name server that waits for the reply to a request, or nil if none does.
func (l *Lab) Sender(r *http.Request) *Server {
	if r.UserAgent() != check.UserAgent {
		return nil
	}
	socket, found := senderSocket(r)
	if !found {
		return nil
	}
	for _, s := range l.allReplicas() {
		if s.hasOpen(socket) {
			return s
		}
	}
	return nil
}

// hasOpen reports whether the process is running and has a file or socket open.
func (p *Process) hasOpen(name string) bool {
	p.mu.Lock()
	cmd := p.cmd
	p.mu.Unlock()
	if cmd == nil {
		return false
	}
	proc, err := procfs.NewProc(cmd.Process.Pid)
	if err != nil {
		return false
	}
	open, err := proc.FileDescriptorTargets()
	return err == nil && slices.Contains(open, name)
}
