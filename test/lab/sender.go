package lab

import (
	"net/http"
	"slices"

	"github.com/prometheus/procfs"

	"example.com/coredns-activegroups/internal/failover/check"
)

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
