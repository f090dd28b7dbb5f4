package model

import (
	"cmp"
	"iter"
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/steering"
)

func (m *Model) steer(h *host) *steering.Host {
	steer := &steering.Host{Name: h.name}
	for _, s := range h.judged {
		active := m.scopes[s.scope].decision.Active
		if steer.Active == nil {
			steer.Active = active
		}
		for _, src := range s.sources {
			site := steering.Site{
				OwnerID: src.record.OwnerID,
				// An operator with no group ignores the TXT.
				Active:    slices.Contains(active, s.verdict.Group) || src.record.Group == "",
				Healthy:   s.verdict.Healthy,
				Addresses: make([]steering.Address, len(src.addresses)),
			}
			for i, address := range src.addresses {
				site.Addresses[i] = steering.Address{Value: address, Down: s.verdict.Down(address)}
			}
			if src.record.Delegated && src.record.Accepted {
				site.Endpoints = src.record.Endpoints
			}
			steer.Sites = append(steer.Sites, site)
		}
	}
	return steer
}

// Steering returns the decision on every host.
func (m *Model) Steering() []*steering.Host {
	hosts := make([]*steering.Host, 0, len(m.hosts))
	for _, h := range m.hosts {
		if h.steering != nil {
			hosts = append(hosts, h.steering)
		}
	}
	return hosts
}

// HostView is a host as it was last decided. Nothing in it changes.
type HostView struct {
	Scope    string
	Decision *decide.Decision
	Steering *steering.Host
	// Lags is set while an operator in sight has yet to read the active set.
	Lags bool
}

// Hosts returns every host that has a site, in no order.
func (m *Model) Hosts() []HostView {
	views := make([]HostView, 0, len(m.hosts))
	for _, h := range m.hosts {
		if len(h.scopes) == 0 {
			continue
		}
		view := HostView{Scope: h.scopes[0], Decision: m.scopes[h.scopes[0]].decision, Steering: cmp.Or(h.steering, &steering.Host{Name: h.name})}
		for _, s := range h.judged {
			for _, src := range s.sources {
				view.Lags = view.Lags || s.verdict.InSight && src.record.Lags(m.scopes[s.scope].decision.Active)
			}
		}
		views = append(views, view)
	}
	return views
}

// Decisions yields every scope's name and decision, in no order.
func (m *Model) Decisions() iter.Seq2[string, *decide.Decision] {
	return func(yield func(string, *decide.Decision) bool) {
		for name, s := range m.scopes {
			if !yield(name, s.decision) {
				return
			}
		}
	}
}

// Source is a source record with the decision that applies to it.
type Source struct {
	Cluster  string
	Scope    string
	Record   *api.Record
	Site     *decide.Site
	Decision *decide.Decision
}

// Sources returns a host's source records, the local cluster's first.
func (m *Model) Sources(hostName string) []Source {
	h := m.hosts[hostName]
	if h == nil {
		return nil
	}
	var sources []Source
	for _, s := range h.judged {
		for _, src := range s.sources {
			sources = append(sources, Source{s.cluster.name, s.scope, src.record, s.verdict, m.scopes[s.scope].decision})
		}
	}
	return sources
}

// SourcesIn returns the source records of every host in a scope.
func (m *Model) SourcesIn(scopeName string) []Source {
	var sources []Source
	if s := m.scopes[scopeName]; s != nil {
		for _, h := range s.hosts {
			sources = append(sources, slices.DeleteFunc(m.Sources(h.name), func(src Source) bool { return src.Scope != scopeName })...)
		}
	}
	return sources
}

// Inherit takes over what the model before a reload remembers: running `fall`
// and `rise` times, ghosts, and the previous sets. Call it before the first Decide.
func (m *Model) Inherit(old *Model) {
	m.inherited = make(map[string]*decide.Decision, len(old.scopes))
	for name, s := range old.scopes {
		m.inherited[name] = s.decision
	}
	for name, h := range m.hosts {
		was := old.hosts[name]
		if was == nil {
			continue
		}
		h.judged, h.ghosts = nil, nil
		for _, s := range was.judged {
			h.judged = append(h.judged, &site{verdict: s.verdict})
		}
		for _, ghost := range was.ghosts {
			if c := m.clusters[ghost.cluster.name]; c != nil && m.config.Verify != VerifyOff {
				h.ghosts = append(h.ghosts, located[*api.Record]{c, ghost.object})
			}
		}
		m.toObserve[h] = struct{}{}
	}
}
