package lab

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
)

// App is a cluster's application behind its gateway. It answers /health for
// every host; POST /fail, /hang and /recover switch it, for one ?host= or for all.
type App struct {
	addresses []string
	// TLS, if set before Start, makes it speak HTTPS.
	TLS *tls.Config

	mu     sync.Mutex
	server *http.Server
	// listeners are by IP address.
	listeners map[string]net.Listener
	// behaviours are by host.
	behaviours map[string]behaviour
}

// NewApp returns an application at some loopback addresses, not yet started. It ends with the lab.
func (c *Cluster) NewApp(ips ...string) *App {
	app := &App{
		listeners:  map[string]net.Listener{},
		behaviours: map[string]behaviour{},
	}
	for _, ip := range ips {
		app.addresses = append(app.addresses, net.JoinHostPort(ip, strconv.Itoa(c.lab.AppPort)))
	}
	c.lab.onClose(app.Stop)
	return app
}

// URL returns the application's base URL.
func (a *App) URL() string { return "http://" + a.addresses[0] }

// Start opens the gateway's addresses.
func (a *App) Start() error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", a.serve)
	mux.HandleFunc("POST /fail", func(w http.ResponseWriter, r *http.Request) {
		a.Fail(r.FormValue("host"))
		fmt.Fprintln(w, "failing")
	})
	mux.HandleFunc("POST /hang", func(w http.ResponseWriter, r *http.Request) {
		a.Hang(r.FormValue("host"))
		fmt.Fprintln(w, "hanging")
	})
	mux.HandleFunc("POST /recover", func(w http.ResponseWriter, r *http.Request) {
		a.Recover(r.FormValue("host"))
		fmt.Fprintln(w, "healthy")
	})

	a.mu.Lock()
	defer a.mu.Unlock()
	server := &http.Server{Handler: mux, TLSConfig: a.TLS.Clone(), ErrorLog: log.New(io.Discard, "", 0)}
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
		if a.TLS != nil {
			go server.ServeTLS(listener, "", "") //nolint:errcheck // it ends only by Stop
		} else {
			go server.Serve(listener) //nolint:errcheck // as above
		}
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

func (a *App) serve(w http.ResponseWriter, r *http.Request) {
	host, _, _ := net.SplitHostPort(r.Host)
	a.handlerFor(host).ServeHTTP(w, r)
}
