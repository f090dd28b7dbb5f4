package lab

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"

	"example.com/coredns-activegroups/internal/failover/check"
)

// App is a cluster's application behind its gateway. It answers /health for
// every host; POST /fail and /recover switch it, for one ?host= or for all.
type App struct {
	addresses []string

	mu     sync.Mutex
	server *http.Server
	// listeners are by IP address.
	listeners map[string]net.Listener
	failing   map[string]bool
	silent    Silence
}

// Silence says whose requests an application leaves unanswered.
type Silence int

// The kinds of silence.
const (
	Answering Silence = iota
	// SilentToPeers ignores the name servers' direct checks, as across a partition.
	SilentToPeers
	SilentToAll
)

// AllHosts stands for every host in Fail and Recover.
const AllHosts = ""

func newApp(port int, ips ...string) *App {
	app := &App{failing: map[string]bool{}, listeners: map[string]net.Listener{}}
	for _, ip := range ips {
		app.addresses = append(app.addresses, net.JoinHostPort(ip, strconv.Itoa(port)))
	}
	return app
}

// URL returns the application's base URL.
func (a *App) URL() string { return "http://" + a.addresses[0] }

// Start opens the gateway's addresses.
func (a *App) Start() error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", a.health)
	mux.HandleFunc("POST /fail", func(w http.ResponseWriter, r *http.Request) {
		a.Fail(r.FormValue("host"))
		fmt.Fprintln(w, "failing")
	})
	mux.HandleFunc("POST /recover", func(w http.ResponseWriter, r *http.Request) {
		a.Recover(r.FormValue("host"))
		fmt.Fprintln(w, "healthy")
	})

	a.mu.Lock()
	defer a.mu.Unlock()
	server := &http.Server{Handler: mux}
	// The operator opens a connection for each request, and closes none.
	server.SetKeepAlivesEnabled(false)
	a.server = server
	for _, address := range a.addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		ip, _, _ := net.SplitHostPort(address)
		a.listeners[ip] = listener
		go server.Serve(listener) //nolint:errcheck // it ends only by Stop
	}
	return nil
}

// Stop closes the gateway's addresses, so that connections are refused.
func (a *App) Stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.server != nil {
		a.server.Close()
	}
}

// CloseAddress gives up one of the gateway's addresses.
func (a *App) CloseAddress(ip string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.listeners[ip].Close()
}

// Fail makes the health check of a host return 503.
func (a *App) Fail(host string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failing[host] = true
}

// Recover undoes Fail.
func (a *App) Recover(host string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if delete(a.failing, host); host == AllHosts {
		clear(a.failing)
	}
}

// SetSilence says whose requests go unanswered from now on.
func (a *App) SetSilence(silence Silence) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.silent = silence
}

func (a *App) health(w http.ResponseWriter, r *http.Request) {
	host, _, _ := net.SplitHostPort(r.Host)
	a.mu.Lock()
	failing := a.failing[AllHosts] || a.failing[host]
	silent := a.silent == SilentToAll || a.silent == SilentToPeers && r.UserAgent() == check.UserAgent
	a.mu.Unlock()

	switch {
	case silent:
		<-r.Context().Done()
	case failing:
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}
