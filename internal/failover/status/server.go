package status

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/failover/report"
)

// Server serves the status at one address. It stays open across reloads, while the viewers change.
type Server struct {
	listenErr error

	mu sync.Mutex
	// viewers has the oldest first. That one is shown, so a reload shows only once it has taken over.
	viewers []*Viewer
}

// Listen serves at address until ctx ends. If it cannot, Show says why.
func Listen(ctx context.Context, address string) *Server {
	socket, err := net.Listen("tcp", address)
	if err != nil {
		return &Server{listenErr: err}
	}
	s := new(Server)
	server := &http.Server{
		Handler:      Handler(s.view),
		ReadTimeout:  10 * time.Second,
		WriteTimeout: 30 * time.Second,
		IdleTimeout:  time.Minute,
	}
	context.AfterFunc(ctx, func() { server.Close() })
	go server.Serve(socket) //nolint:errcheck // it ends only by Close
	return s
}

// Show adds a viewer until ctx ends.
func (s *Server) Show(ctx context.Context, viewer Viewer) error {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.viewers = append(s.viewers, &viewer)
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.viewers = slices.DeleteFunc(s.viewers, func(other *Viewer) bool { return other == &viewer })
	})
	return s.listenErr
}

// view builds one view at a time, which bounds the CPU that readers can take from DNS.
func (s *Server) view(filter Filter) View {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.viewers) == 0 {
		return View{Report: report.Report{Version: report.Version}}
	}
	return (*s.viewers[0])(filter)
}
