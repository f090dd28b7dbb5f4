package page

import (
	"net"
	"net/http"
	"time"

	"example.com/coredns-activegroups/internal/tcplimit"
)

const (
	maxConnections = 64
	maxHeaderBytes = 32 << 10
	// maxResponses is how many requests are served at once. Each may keep an old result from being freed.
	maxResponses = 3
)

// server serves the status at one address.
type server struct {
	address *net.TCPAddr
	http    *http.Server
	limiter *tcplimit.Limiter
	// socket is nil while the server does not listen.
	socket net.Listener
}

func newServer(address *net.TCPAddr, viewer Viewer) *server {
	return &server{
		address: address,
		http: &http.Server{
			Handler:        limitResponses(Handler(viewer)),
			ReadTimeout:    10 * time.Second,
			WriteTimeout:   30 * time.Second,
			IdleTimeout:    time.Minute,
			MaxHeaderBytes: maxHeaderBytes,
		},
		// Clients that do not read must leave one response for those that do.
		limiter: tcplimit.New(tcplimit.Limits{Open: maxConnections, Blocked: maxResponses - 1, BlockedAfter: time.Second}),
	}
}

func (s *server) listen() error {
	socket, err := net.ListenTCP("tcp", s.address)
	if err != nil {
		return err
	}
	s.socket = socket
	go s.http.Serve(s.limiter.Listener(socket, 0)) //nolint:errcheck // it ends only when the socket is closed
	return nil
}

// stopListening frees the address. Open connections are still served.
func (s *server) stopListening() {
	if s.socket != nil {
		s.socket.Close()
		s.socket = nil
	}
}

func (s *server) close() {
	s.stopListening()
	s.http.Close()
}

// limitResponses makes a request wait while maxResponses others are served.
func limitResponses(next http.Handler) http.Handler {
	serving := make(chan struct{}, maxResponses)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// net/http notices a closed connection only once the body is read, so such a request could wait unseen.
		if r.ContentLength != 0 {
			http.Error(w, "the status is read-only, and takes no request body", http.StatusMethodNotAllowed)
			return
		}
		select {
		case serving <- struct{}{}:
			defer func() { <-serving }()
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
}
