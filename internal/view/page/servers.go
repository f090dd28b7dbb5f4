package page

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/coredns/caddy"

	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/view/report"
)

var log = logging.New("activegroups")

// listenRetry is the time between tries for an address that another program took during a reload.
const listenRetry = 5 * time.Second

// Servers serves the status at the addresses that Corefiles name. An address stays open across reloads.
//
// Addresses such as localhost:8282 and :8282 overlap: they cannot be open together. In a reload the
// new one opens only when the old Corefile has let go of its own, so a reload that fails changes nothing.
type Servers struct {
	mu sync.Mutex
	// servers has the oldest first. Of those that overlap, the oldest listens.
	servers []*server
	// uses has the oldest first. That one is shown, so a reload shows only once it has taken over.
	uses []*use
}

// use is one status line of a Corefile.
type use struct {
	corefile caddy.Context
	server   *server
	viewer   Viewer
	ended    func() bool
}

// Show serves viewer at address until ctx ends. corefile identifies the loaded Corefile that asks for it.
func (s *Servers) Show(ctx context.Context, corefile caddy.Context, address string, viewer Viewer) error {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()

	s.closeUnused()
	defer s.openWaiting()
	for _, u := range s.uses {
		if u.corefile == corefile && overlap(u.server.address, resolved) {
			return fmt.Errorf("%s overlaps %s, which another server block uses", address, u.server.address)
		}
	}
	server, err := s.serverAt(resolved)
	if err != nil {
		return err
	}
	ended := func() bool { return ctx.Err() != nil }
	s.uses = append(s.uses, &use{corefile: corefile, server: server, viewer: viewer, ended: ended})
	context.AfterFunc(ctx, s.update)
	return nil
}

// serverAt returns the server for an address. It adds one if the address can be opened, now or after the reload.
func (s *Servers) serverAt(address *net.TCPAddr) (*server, error) {
	for _, existing := range s.servers {
		if same(existing.address, address) {
			return existing, nil
		}
	}
	added := newServer(address, func(filter report.Search) View { return s.view(address, filter) })
	var err error
	if overlapping := overlappingServers(s.servers, address); len(overlapping) > 0 {
		err = tryInPlaceOf(overlapping, address)
	} else {
		err = added.listen()
	}
	if err != nil {
		return nil, err
	}
	s.servers = append(s.servers, added)
	return added, nil
}

// tryInPlaceOf checks that address can be opened once the old servers have gone, and accepts no
// connection on it. It leaves the old servers for openWaiting to open again.
func tryInPlaceOf(old []*server, address *net.TCPAddr) error {
	for _, server := range old {
		server.stopListening()
	}
	socket, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	return socket.Close()
}

func (s *Servers) update() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeUnused()
	s.openWaiting()
}

func (s *Servers) closeUnused() {
	s.uses = slices.DeleteFunc(s.uses, func(u *use) bool { return u.ended() })
	var used []*server
	for _, server := range s.servers {
		if slices.ContainsFunc(s.uses, func(u *use) bool { return u.server == server }) {
			used = append(used, server)
		} else {
			server.close()
		}
	}
	s.servers = used
}

// openWaiting opens each address that no older one overlaps.
func (s *Servers) openWaiting() {
	failed := false
	for i, server := range s.servers {
		if server.socket != nil || len(overlappingServers(s.servers[:i], server.address)) > 0 {
			continue
		}
		if err := server.listen(); err != nil {
			log.Warningf("Cannot serve the status, and tries again in %s: %v", listenRetry, err)
			failed = true
		}
	}
	if failed {
		time.AfterFunc(listenRetry, s.update)
	}
}

func (s *Servers) view(address *net.TCPAddr, filter report.Search) View {
	viewer := s.viewerAt(address)
	if viewer == nil {
		return View{}
	}
	return viewer(filter)
}

func (s *Servers) viewerAt(address *net.TCPAddr) Viewer {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, u := range s.uses {
		if same(u.server.address, address) {
			return u.viewer
		}
	}
	return nil
}

func overlappingServers(servers []*server, address *net.TCPAddr) []*server {
	return slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return !overlap(s.address, address) })
}

// same counts :8282, 0.0.0.0:8282 and [::]:8282 as one address, because Go opens each for both IPv4 and IPv6.
func same(a, b *net.TCPAddr) bool {
	if isWildcard(a) && isWildcard(b) {
		return a.Port == b.Port
	}
	return a.String() == b.String()
}

// overlap reports whether two different addresses cannot be open together.
func overlap(a, b *net.TCPAddr) bool { return a.Port == b.Port && isWildcard(a) != isWildcard(b) }

func isWildcard(address *net.TCPAddr) bool { return address.IP == nil || address.IP.IsUnspecified() }
