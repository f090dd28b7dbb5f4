// Package page serves one name server's view of the decision, as pages and as JSON.
package page

import (
	"embed"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/internal/wording"
)

//go:embed *.html page.css page.js
var assets embed.FS

// View is what one request is answered from.
type View struct {
	// Describer has no result while no Corefile uses the address.
	report.Describer
	// Transitions has the newest first.
	Transitions []report.Transition
	Sections    []Section
}

// Viewer returns a new View each time. Only its sections are narrowed by the filter.
type Viewer func(report.Search) View

// handler makes one page and one piece of JSON at a time, which bounds the CPU that readers can take from DNS.
type handler struct {
	viewer Viewer

	makingJSON sync.Mutex
	// makingPage guards overview too.
	makingPage sync.Mutex
	overview   overview
}

// Handler serves the pages and the JSON. The front page and the JSON take ?host= as a filter.
func Handler(viewer Viewer) http.Handler {
	h := &handler{viewer: viewer}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", h.serveFrontPage)
	mux.HandleFunc("GET /host", h.serveHostPage)
	mux.HandleFunc("GET /api/v1/status", h.serveJSON)
	mux.Handle("GET /page.css", http.FileServerFS(assets))
	mux.Handle("GET /page.js", http.FileServerFS(assets))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func (h *handler) view(filter report.Search) View {
	view := h.viewer(filter)
	if view.Result == nil {
		view.Result = result.NewFeed().Latest()
	}
	return view
}

func (h *handler) serveFrontPage(w http.ResponseWriter, r *http.Request) {
	asked := listRequestOf(r.URL.Query())
	h.servePage(w, report.NewSearch(asked.Typed), func(view View, o overview) page { return newFrontPage(view, o, asked) })
}

func (h *handler) serveHostPage(w http.ResponseWriter, r *http.Request) {
	name := report.NewSearch(r.FormValue("name"))
	h.servePage(w, name, func(view View, o overview) page { return newHostPage(view, o, name) })
}

// page is what a template is given.
type page interface {
	templateName() string
	statusCode() int
}

func (h *handler) servePage(w http.ResponseWriter, filter report.Search, build func(View, overview) page) {
	html, code, err := h.render(filter, build)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, html) //nolint:gosec // html/template has escaped it; it fails only if the reader has gone
}

func (h *handler) render(filter report.Search, build func(View, overview) page) (html string, code int, err error) {
	h.makingPage.Lock()
	defer h.makingPage.Unlock()

	view := h.view(filter)
	if now := time.Now(); !h.overview.standsAt(now) {
		h.overview = newOverview(view.Describer, now)
	}
	p := build(view, h.overview)
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, p.templateName(), p); err != nil {
		return "", 0, err
	}
	// The template escapes markup, but passes bidi controls and invalid UTF-8. A newline is only a space in HTML.
	lines := wording.EscapeEach(strings.Split(text.String(), "\n"))
	return strings.Join(lines, "\n"), p.statusCode(), nil
}
