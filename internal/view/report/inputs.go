package report

import (
	"slices"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// Inputs is what a host's active set was chosen from, beside the rest of its Host. The command
// line gives it to package decide to preview a change, and so never has to judge health itself.
type Inputs struct {
	Sites []Site `json:"sites"`
	// Namespaces are those that the sites come from, sorted.
	Namespaces []string `json:"namespaces"`
	// Policy is the NAMESPACE/NAME of the FailoverPolicy that the host's scope follows, if any.
	Policy string `json:"policy,omitempty"`
	// Spec is that policy's, less its list of hosts.
	Spec object.PolicySpec `json:"spec,omitzero"`
	// Drain has the groups that the Corefile drains.
	Drain []string `json:"drain,omitempty"`
	// Latch is the scope's, even if it has been lifted.
	Latch *object.LatchSpec `json:"latch,omitempty"`
}

// Site is the judgement of a host in one cluster.
type Site struct {
	Cluster string       `json:"cluster"`
	Group   string       `json:"group"`
	Level   health.Level `json:"level"`
	Reason  string       `json:"reason"`
	// These are as in health.Site.
	Proof   health.Proof `json:"proof,omitempty"`
	Checked bool         `json:"checked,omitempty"`
	Shaky   bool         `json:"shaky,omitempty"`
	InSight bool         `json:"inSight,omitempty"`
	Gone    bool         `json:"gone,omitempty"`
	Leaving bool         `json:"leaving,omitempty"`
	Stuck   bool         `json:"stuck,omitempty"`
	Drain   []string     `json:"drain,omitempty"`
	// Falling is set while an address has failed, and only waits to leave.
	Falling bool `json:"falling,omitempty"`
}

func inputsOf(latest *result.Result, host *result.Host) *Inputs {
	scope := latest.Scope(host.Scope())
	inputs := &Inputs{Namespaces: host.Namespaces(), Drain: latest.Policy.Drain, Latch: scope.Decision.Latch}
	if p := scope.Policy; p != nil {
		inputs.Policy, inputs.Spec = p.Key.String(), p.Spec
		inputs.Spec.Hosts = nil
	}
	isFalling := func(r health.Reading) bool { return r.Level == health.Up && r.Row.Level.IsDown() }
	for _, site := range host.Sites {
		inputs.Sites = append(inputs.Sites, Site{
			Cluster: site.Cluster, Group: site.Group, Level: site.Level, Reason: site.Reason,
			Proof: site.Proof, Checked: site.Checked, Shaky: site.Shaky, InSight: site.InSight, Gone: site.Gone, Drain: site.Drain,
			Leaving: site.Leaving, Stuck: site.Stuck, Falling: slices.ContainsFunc(site.Readings, isFalling),
		})
	}
	return inputs
}

// Judged returns the site of a canonical host as package decide takes it.
func (s Site) Judged(host string) *health.Site {
	seen := health.Observation{
		Cluster: s.Cluster, Host: host, Group: s.Group, Checked: s.Checked, InSight: s.InSight, Gone: s.Gone, Drain: s.Drain,
		Leaving: s.Leaving, Stuck: s.Stuck,
	}
	return &health.Site{Observation: seen, Level: s.Level, Shaky: s.Shaky, Proof: s.Proof, Reason: s.Reason}
}
