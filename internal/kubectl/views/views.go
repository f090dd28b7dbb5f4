// Package views fetches the name servers' views: the JSON of their status pages.
package views

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/view/report"
)

const (
	statusPath = "/api/v1/status"
	// maxBytes is several times the view of 10,000 hosts.
	maxBytes = 128 << 20
)

// View is what one name server has decided.
type View struct {
	// Server is a cluster's name, or an address.
	Server string
	// Report is nil if the view cannot be had. Err then says why.
	Report *report.Report
	Err    error
}

// Server is a name server, with the ways to its view.
type Server struct {
	Name string
	// Routes are all tried at once. If there is none, WhyNone says why.
	Routes  []Route
	WhyNone string
	// Explain names the host for which the view is to have the evidence, if any.
	Explain report.Search
}

// Route is one way to a view. It keeps its connection from one fetch to the next.
type Route struct {
	url    string
	client *http.Client
}

// AtURL returns the route to a status page, or to its JSON.
func AtURL(page *url.URL) Route {
	target := *page
	target.Path = strings.TrimSuffix(strings.TrimSuffix(page.Path, "/"), statusPath) + statusPath
	target.RawQuery = ""
	return newRoute(target.String(), &http.Transport{Proxy: http.ProxyFromEnvironment})
}

func newRoute(target string, transport *http.Transport) Route {
	stayHere := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return Route{url: target, client: &http.Client{Transport: transport, CheckRedirect: stayHere}}
}

// Close drops the connections to some servers.
func Close(servers []Server) {
	for _, server := range servers {
		for _, route := range server.Routes {
			route.client.CloseIdleConnections()
		}
	}
}

// Fetch asks all servers at once, so that slow ones cost one timeout in all. A timeout of 0 is none.
func Fetch(ctx context.Context, servers []Server, timeout time.Duration) []View {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no reply in %s", timeout))
		defer cancel()
	}
	all := make([]View, len(servers))
	var wg sync.WaitGroup
	for i, server := range servers {
		wg.Go(func() { all[i] = server.fetch(ctx) })
	}
	wg.Wait()
	return all
}

// fetch returns the view from the first route that gives it.
func (s Server) fetch(ctx context.Context) View {
	if len(s.Routes) == 0 {
		return View{Server: s.Name, Err: errors.New(s.WhyNone)}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan View, len(s.Routes))
	for _, route := range s.Routes {
		go func() {
			fetched, err := route.fetch(ctx, s.Explain)
			outcomes <- View{Server: s.Name, Report: fetched, Err: err}
		}()
	}
	var failures []string
	for range s.Routes {
		view := <-outcomes
		if view.Err == nil {
			return view
		}
		failures = append(failures, view.Err.Error())
	}
	slices.Sort(failures)
	return View{Server: s.Name, Err: errors.New(strings.Join(slices.Compact(failures), ", and "))}
}

func (r Route) fetch(ctx context.Context, explain report.Search) (*report.Report, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	if err != nil {
		return nil, err
	}
	if explain != "" {
		request.URL.RawQuery = url.Values{"explain": {string(explain)}}.Encode()
	}
	reply, err := r.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err
	}
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its status page answers %s", reply.Status)
	}
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxBytes+1))
	if err != nil {
		return nil, err
	}
	return parse(data)
}

func parse(data []byte) (*report.Report, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("its status is over the limit of %d MiB", maxBytes>>20)
	}
	var parsed report.Report
	if err := json.Unmarshal(data, &parsed); err != nil {
		return nil, fmt.Errorf("its status cannot be read: %w", err)
	}
	switch {
	case parsed.Version != report.Version:
		return nil, fmt.Errorf("its status has version %d, and this tool reads version %d", parsed.Version, report.Version)
	case slices.ContainsFunc(parsed.Hosts, func(host report.Host) bool { return host.Inputs == nil || len(host.Inputs.Sites) == 0 }):
		return nil, errors.New("its status lacks the sites, so it is of an earlier release than this tool")
	case !parsed.Ready:
		return nil, errors.New("it has not decided yet")
	}
	return &parsed, nil
}
