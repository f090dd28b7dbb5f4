package cli

import (
	"context"
	"net/url"
	"strings"

	"example.com/coredns-activegroups/internal/kubectl/views"
)

// checkStatusURLs never repeats a URL, because it may hold a password.
func (a *app) checkStatusURLs() error {
	for i, text := range a.statusURLs {
		page, err := url.Parse(text)
		if err != nil || page.Host == "" || (page.Scheme != "http" && page.Scheme != "https") {
			return usageError("entry %d of --status-urls is not a URL such as http://ns1.example.com:8282", i+1)
		}
	}
	return nil
}

// viewServers returns the ways to the name servers' views.
func (a *app) viewServers(s *snapshot) []views.Server {
	var servers []views.Server
	if len(a.statusURLs) == 0 {
		servers = s.ViewServers(s.nameServers)
	}
	for _, text := range a.statusURLs {
		page, _ := url.Parse(text) // checkStatusURLs has accepted it
		servers = append(servers, views.Server{Name: page.Host + page.Path, Routes: []views.Route{views.AtURL(page)}})
	}
	for i := range servers {
		servers[i].Explain = a.explained
	}
	return servers
}

// hear asks the name servers what they have decided.
func (s *snapshot) hear(ctx context.Context) {
	s.heard = s.Hear(ctx, s.viewServers, s.nameServers)
	s.all = s.Hosts(s.heard)
}

// missingViews says which views cannot be had, why, and what stands in for them.
func (s *snapshot) missingViews() []string {
	var missing namesByText
	for _, view := range s.heard.Views {
		if view.Err != nil {
			missing.add(view.Err.Error(), view.Server)
		}
	}
	var notes []string
	for _, why := range missing.texts {
		notes = append(notes, "no view of the name server in "+strings.Join(missing.names[why], ", ")+": "+why)
	}
	switch {
	case s.heard.HasView():
	case s.heard.HasTXT():
		notes = append(notes, "going by the name servers' TXT, which does not tell whether they find a standby healthy")
	case len(s.heard.TXT) > 0:
		notes = append(notes, "no name server gave its view or its TXT, so only the clusters' objects are shown")
	}
	return notes
}
