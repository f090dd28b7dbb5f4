package fleet

import (
	"context"
	"maps"
	"net"
	"net/url"
	"slices"
	"sync"

	"example.com/coredns-activegroups/internal/kubectl/views"
)

// Heard is what the name servers say that they have decided.
type Heard struct {
	Views []views.View
	// TXT has each name server's answer, by scope.
	TXT map[string][]Answer
}

// Hear fetches the views, and meanwhile asks for the TXT of every scope.
func (f *Fleet) Hear(ctx context.Context, viewServers []views.Server, nameServers []string) Heard {
	heard := Heard{TXT: map[string][]Answer{}}
	var wg sync.WaitGroup
	wg.Go(func() { heard.Views = views.Fetch(ctx, viewServers, f.Clusters[0].Config.Timeout) })

	var scopes []string
	for _, sources := range f.sourcesByHost() {
		scopes = append(scopes, scopeOfSources(sources))
	}
	var questions []Question
	for _, scope := range sortedSet(scopes) {
		questions = append(questions, Question{Scope: scope})
	}
	for i, answers := range askAll(ctx, newAskers(nameServers, 0), questions) {
		heard.TXT[questions[i].Scope] = answers
	}
	wg.Wait()
	return heard
}

// HasView reports whether any view could be had.
func (h Heard) HasView() bool { return len(h.fullViews()) > 0 }

// HasTXT reports whether any name server gave a TXT.
func (h Heard) HasTXT() bool {
	for _, answers := range h.TXT {
		if slices.ContainsFunc(answers, func(answer Answer) bool { return answer.TXT != "" }) {
			return true
		}
	}
	return false
}

// SameTXT reports whether each name server gave the same TXT both times.
func (h Heard) SameTXT(other Heard) bool {
	return maps.EqualFunc(h.TXT, other.TXT, func(a, b []Answer) bool {
		return slices.EqualFunc(a, b, func(a, b Answer) bool { return a.TXT == b.TXT })
	})
}

// Ask is the function Ask, but does not wait again for the servers that were silent.
func (h Heard) Ask(ctx context.Context, servers []string, questions []Question) [][]Answer {
	askers := newAskers(servers, samplesPerHost(len(questions)))
	for _, answers := range h.TXT {
		for _, answer := range answers {
			if i := slices.Index(servers, answer.Server); i >= 0 && answer.Unreachable {
				askers[i].failure.Store(&answer)
			}
		}
	}
	return askAll(ctx, askers, questions)
}

// ViewServers returns the ways to each cluster's view, and to those of any other name servers.
func (f *Fleet) ViewServers(nameServers []string) []views.Server {
	var servers []views.Server
	for _, c := range f.Clusters {
		if c.Err != nil || c.HasServer() {
			servers = append(servers, f.viewServerIn(c))
		}
	}
	ofClusters := f.NameServers()
	for _, address := range nameServers {
		routes := f.Settings.directRoutes([]string{address})
		if len(routes) > 0 && !slices.Contains(ofClusters, address) {
			servers = append(servers, views.Server{Name: address, Routes: routes})
		}
	}
	return servers
}

func (f *Fleet) viewServerIn(c *Cluster) views.Server {
	settings := c.Server.Settings
	switch {
	case c.Err != nil:
		return views.Server{Name: c.Name, WhyNone: "the cluster was not read"}
	case settings == nil:
		return views.Server{Name: c.Name, WhyNone: "its Corefile was not read"}
	case settings.StatusAddress == "":
		return views.Server{Name: c.Name, WhyNone: "`status` is off in its Corefile"}
	}
	_, port, _ := net.SplitHostPort(settings.StatusAddress) // it has been parsed before
	pods := views.Pods{Config: c.Config, Core: c.Core, Namespace: f.ServerNamespace, Labels: c.Server.podLabels, Port: port}
	// A LoadBalancer need not pass the port on, so the port-forward is tried as well.
	return views.Server{Name: c.Name, Routes: append(settings.directRoutes(c.Server.addresses), views.ByPortForward(pods))}
}

// directRoutes returns a route to each name server's address, if the status page is served on all addresses.
func (s Settings) directRoutes(nameServers []string) []views.Route {
	listensOn, port, err := net.SplitHostPort(s.StatusAddress)
	if err != nil || (listensOn != "" && !net.ParseIP(listensOn).IsUnspecified()) {
		return nil
	}
	var routes []views.Route
	for _, address := range nameServers {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			host = address
		}
		routes = append(routes, views.AtURL(&url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}))
	}
	return routes
}
