// Package status describes where traffic goes and why, as JSON and as a page.
package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// Version is that of the JSON. Within a version, fields are only ever added.
const Version = 1

// Report is one server's view.
type Report struct {
	Version  int       `json:"version"`
	Cluster  string    `json:"cluster"`
	Time     time.Time `json:"time"`
	Ready    bool      `json:"ready"`
	Clusters []Cluster `json:"clusters"`
	Problems []string  `json:"problems"`
	// Hosts has those that need attention first.
	Hosts []Host `json:"hosts"`
	// Transitions has the newest first.
	Transitions []Transition `json:"transitions"`
	DTC         []DTC        `json:"dtc,omitempty"`
}

// Cluster is how a cluster is seen.
type Cluster struct {
	Name        string    `json:"name"`
	Source      string    `json:"source,omitempty"`
	InSight     bool      `json:"inSight"`
	Failure     string    `json:"failure,omitempty"`
	TokenExpiry time.Time `json:"tokenExpiry,omitzero"`
}

// Host is the decision on one root host.
type Host struct {
	Name   string   `json:"name"`
	Scope  string   `json:"scope"`
	Active []string `json:"active"`
	Groups []Group  `json:"groups"`
	// Withheld has the addresses that steering keeps out of answers.
	Withheld         []string  `json:"withheld"`
	OperatorCaughtUp bool      `json:"operatorCaughtUp"`
	LaggingSince     time.Time `json:"laggingSince,omitzero"`
}

// Group is the decision on one group.
type Group struct {
	Name   string       `json:"name"`
	State  decide.State `json:"state"`
	Reason string       `json:"reason"`
	Since  time.Time    `json:"since,omitzero"`
}

// Transition is one change of an active set.
type Transition struct {
	Time   time.Time `json:"time"`
	Scope  string    `json:"scope"`
	Before []string  `json:"before"`
	After  []string  `json:"after"`
	Why    string    `json:"why"`
}

// Hosts describes hosts, those that need attention first.
func Hosts(views []model.HostView) []Host {
	hosts := make([]Host, len(views))
	for i, view := range views {
		h := Host{
			Name: dnsutil.Display(view.Steering.Name), Scope: dnsutil.Display(view.Scope), Active: view.Decision.Active,
			Withheld: []string{}, OperatorCaughtUp: !view.Lags,
		}
		for _, group := range view.Decision.Groups {
			h.Groups = append(h.Groups, Group{group.Name, group.State, group.Reason, group.Since})
		}
		for _, address := range view.Steering.Withheld() {
			h.Withheld = append(h.Withheld, dnsutil.Display(address))
		}
		hosts[i] = h
	}
	slices.SortFunc(hosts, func(a, b Host) int { return cmp.Or(cmp.Compare(b.urgency(), a.urgency()), cmp.Compare(a.Name, b.Name)) })
	return hosts
}

func (h Host) urgency() int {
	urgency := 0
	if !h.OperatorCaughtUp {
		urgency = 1
	}
	for _, group := range h.Groups {
		switch group.State {
		case decide.LastResort:
			return 3
		case decide.Unhealthy, decide.OutOfSight, decide.Drained:
			urgency = 2
		case decide.Active, decide.Standby:
		}
	}
	return urgency
}

// filtered keeps the hosts, transitions and pending changes whose names hold text.
func (r Report) filtered(text string) Report {
	text = dnsutil.Display(strings.ToLower(strings.TrimSpace(text)))
	r.Hosts = slices.DeleteFunc(r.Hosts, func(h Host) bool { return !strings.Contains(h.Name, text) })
	outside := func(scope string) bool { return !strings.Contains(scope, strings.TrimPrefix(text, "*.")) }
	r.Transitions = slices.DeleteFunc(r.Transitions, func(t Transition) bool { return outside(t.Scope) })
	for i := range r.DTC {
		r.DTC[i].Pending = slices.DeleteFunc(r.DTC[i].Pending, func(c Change) bool { return outside(c.Scope) })
	}
	return r
}
