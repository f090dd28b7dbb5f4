package lab

import (
	"net"
	"net/http"
	"time"
)

// AllHosts stands for every host. What is set for it comes before what is set for one host.
const AllHosts = ""

// behaviour is how an application answers a host, other than with 200.
type behaviour struct {
	handler http.Handler
	// ended is closed when the behaviour is replaced or removed.
	ended chan struct{}
}

// Status returns a handler that answers with a status and nothing else.
func Status(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

// Delayed returns a handler that answers 200 after a delay.
func Delayed(delay time.Duration) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
		}
	}
}

// Reset is a handler that resets the connection. It needs plain HTTP/1.
func Reset(w http.ResponseWriter, _ *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	if tcp, isTCP := conn.(*net.TCPConn); isTCP {
		_ = tcp.SetLinger(0) // it fails only if the client has gone
	}
	conn.Close()
}

// Handle has a handler answer every GET for a host, whatever its path.
func (a *App) Handle(host string, handler http.Handler) {
	a.behave(host, behaviour{handler, make(chan struct{})})
}

// Reply makes the health check of a host return a status.
func (a *App) Reply(host string, status int) { a.Handle(host, Status(status)) }

// Fail makes the health check of a host return 503.
func (a *App) Fail(host string) { a.Reply(host, http.StatusServiceUnavailable) }

// Slow makes the health check of a host return 200 after a delay.
func (a *App) Slow(host string, delay time.Duration) { a.Handle(host, Delayed(delay)) }

// Hang accepts a host's requests and does not answer them. Those that still wait when the
// host is given another behaviour are answered by that one, which frees the operator's probe.
func (a *App) Hang(host string) {
	ended := make(chan struct{})
	hang := func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-ended:
			a.serve(w, r)
		case <-r.Context().Done():
		}
	}
	a.behave(host, behaviour{http.HandlerFunc(hang), ended})
}

// Recover makes a host answer 200 again.
func (a *App) Recover(host string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for name, old := range a.behaviours {
		if host == AllHosts || name == host {
			close(old.ended)
			delete(a.behaviours, name)
		}
	}
}

func (a *App) behave(host string, next behaviour) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if old, found := a.behaviours[host]; found {
		close(old.ended)
	}
	a.behaviours[host] = next
}

func (a *App) handlerFor(host string) http.Handler {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, name := range []string{AllHosts, host} {
		if set, found := a.behaviours[name]; found {
			return set.handler
		}
	}
	return Status(http.StatusOK)
}
