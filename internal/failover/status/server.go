package status

import (
	"context"
	"embed"
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/pluginutil/shared"
)

//go:embed page.html page.css page.js
var assets embed.FS

var listeners shared.Pool[string, *listener]

// listener is one address. It stays open across reloads.
type listener struct {
	err error

	mu sync.Mutex
	// reporters has the oldest first. That one speaks, so a reload shows once it has taken over.
	reporters []*func() Report
}

// Serve serves reports at address until ctx ends.
func Serve(ctx context.Context, address string, report func() Report) error {
	l := listeners.Acquire(ctx, address, func(ctx context.Context) *listener {
		l := new(listener)
		var socket net.Listener
		if socket, l.err = net.Listen("tcp", address); l.err == nil {
			server := &http.Server{Handler: Handler(l.report), ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute}
			context.AfterFunc(ctx, func() { server.Close() })
			go server.Serve(socket) //nolint:errcheck // it ends only by Close
		}
		return l
	})

	l.mu.Lock()
	defer l.mu.Unlock()
	l.reporters = append(l.reporters, &report)
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.reporters = slices.DeleteFunc(l.reporters, func(other *func() Report) bool { return other == &report })
	})
	return l.err
}

// report builds one report at a time, which bounds what readers can take from DNS.
func (l *listener) report() Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.reporters) == 0 {
		return Report{Version: Version}
	}
	return (*l.reporters[0])()
}

// Handler serves the page and the JSON. Both take ?host= as a filter.
func Handler(report func() Report) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = pageTemplate.Execute(w, newPage(report(), r.FormValue("host"))) // the reader has gone
	})
	mux.HandleFunc("GET /api/v1/status", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(report().filtered(r.FormValue("host"))) // the reader has gone
	})
	mux.Handle("GET /page.css", http.FileServerFS(assets))
	mux.Handle("GET /page.js", http.FileServerFS(assets))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}
