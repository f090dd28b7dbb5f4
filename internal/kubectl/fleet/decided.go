package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Decided is the current decision. Every preview and guard takes it from here, and from nowhere else.
type Decided struct {
	// Decisions are those of a model that judges each group's health as the name servers do.
	// A Host has the name servers' own decision.
	result.Decisions
	model *model.Model
	// served has what the name servers say, by scope. It is nil after a change, which they have yet to see.
	served map[string]Served
}

// Host is a host with the decision on its scope.
type Host struct {
	*result.Host
	Decision *decide.Decision
	// ScopePolicy is the FailoverPolicy that the decision follows, or nil.
	ScopePolicy *object.Policy
	// Served is what each name server says of the scope.
	Served Served
}

// hasSiteOf reports whether a cluster that was read has the group.
func (h Host) hasSiteOf(group string) bool {
	_, found := h.Served.Probed.Group(group)
	return found
}

func (h Host) hasGroup(group string) bool {
	_, found := h.Decision.Group(group)
	return found
}

// isServedBy reports whether any name server has a group in its active set.
func (h Host) isServedBy(group string) bool {
	return slices.Contains(h.Decision.Active, group) || slices.Contains(h.Served.activeAnywhere(), group)
}

// isDrained reports whether a group is drained, even if it serves for want of another.
func (h Host) isDrained(name string) bool {
	group, _ := h.Decision.Group(name)
	return group.State == decide.Drained || (group.State.Serves() && h.Decision.DrainIgnored)
}

func (h Host) hasManualFailback() bool { return h.ScopePolicy != nil && h.ScopePolicy.Spec.IsManual() }

func (h Host) goesTogether() bool { return h.ScopePolicy != nil && h.ScopePolicy.Spec.Together }

// servingTier returns the best tier among the active groups.
func (h Host) servingTier() int {
	tier := len(h.Decision.Priority)
	for _, group := range h.Decision.Active {
		tier = min(tier, policy.TierOf(h.Decision.Priority, group))
	}
	return tier
}

// Decide decides with no word from the name servers.
func (f *Fleet) Decide() *Decided { return f.Adopt(Heard{}) }

// Adopt takes the name servers' decision, and sets up a model on which a change to it can be tried.
func (f *Fleet) Adopt(heard Heard) *Decided {
	decided := f.decideAlone(nil)
	served := heard.byScope(decided.Decisions)
	known := model.KnownHealth{}
	// When a tier turns out to have failed, the model turns to the next, which the TXT may leave out too.
	// Each round has a new model, because the last one may have latched on its mistake.
	for decided.addContradictions(served, known) {
		decided = f.decideAlone(known)
	}
	decided.served = served
	return decided
}

// addContradictions adds to known the groups whose health the model has wrong, and reports whether any is new.
func (d *Decided) addContradictions(served map[string]Served, known model.KnownHealth) bool {
	before := len(known)
	for scope := range d.Scopes() {
		var healthy, failed []model.GroupInScope
		for _, group := range scope.Decision.Groups {
			key := model.GroupInScope{Scope: scope.Name, Group: group.Name}
			_, isKnown := known[key]
			switch {
			case isKnown || !served[scope.Name].contradicts(group):
			case isHealthy(group.State):
				failed = append(failed, key)
			default:
				healthy = append(healthy, key)
			}
		}
		for _, key := range healthy {
			known[key] = true
		}
		if len(healthy) > 0 {
			continue // a better tier that is healthy after all may be why the others are out
		}
		for _, key := range failed {
			known[key] = false
		}
	}
	return len(known) > before
}

// decideAlone runs the name servers' model once. With no history to go by, it applies
// neither `fall` nor `rise`, and it knows only the direct checks that they have published.
func (f *Fleet) decideAlone(known model.KnownHealth) *Decided {
	m := model.New(model.Config{Policy: f.Settings.Policy, Allow: f.Settings.Allow, KnownHealth: known, DecidesOnce: true})
	for _, c := range f.Reachable() {
		m.AddCluster(c.Name)
		m.SetSight(c.Name, model.InSight, true)
		f.addObjects(m, c)
		f.addRules(m, c)
		for lease, verdicts := range c.Verdicts {
			m.SetVerdicts(c.Name, lease, verdicts, model.Prompt)
		}
	}
	return decideWith(m)
}

func decideWith(m *model.Model) *Decided {
	decisions, _ := m.Decide(time.Now())
	return &Decided{Decisions: decisions, model: m}
}

// after returns the decision that follows from a change. The change stays in the model, so each Decided is good for one.
func (d *Decided) after(change func(*model.Model)) *Decided {
	change(d.model)
	return decideWith(d.model)
}

// AllHosts returns every host, sorted by name.
func (d *Decided) AllHosts() []Host {
	var hosts []Host
	for host := range d.Hosts() {
		scope := d.Scope(host.Scope())
		served, isServed := d.served[scope.Name]
		if !isServed {
			served = Served{Probed: scope.Decision}
		}
		decision := served.decision(scope.Decision)
		hosts = append(hosts, Host{Host: host, Decision: decision, ScopePolicy: scope.Policy, Served: served})
	}
	return hosts
}

// hostsIn returns the hosts in some scopes, sorted by name.
func (d *Decided) hostsIn(scopes map[string]bool) []Host {
	return selectHosts(d.AllHosts(), func(host Host) bool { return scopes[host.Scope()] })
}

// withCompanions returns some hosts, and all that share a scope with them or go together with them, sorted by name.
func (d *Decided) withCompanions(hosts []Host) []Host {
	scopes := scopesOf(hosts)
	policies := map[kube.Key]bool{}
	for _, host := range hosts {
		if host.goesTogether() {
			policies[host.ScopePolicy.Key] = true
		}
	}
	return selectHosts(d.AllHosts(), func(host Host) bool {
		return scopes[host.Scope()] || (host.goesTogether() && policies[host.ScopePolicy.Key])
	})
}

func scopesOf(hosts []Host) map[string]bool {
	scopes := map[string]bool{}
	for _, host := range hosts {
		scopes[host.Scope()] = true
	}
	return scopes
}

func selectHosts(hosts []Host, wanted func(Host) bool) []Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(host Host) bool { return !wanted(host) })
}

// displayNames returns the hosts' names as they are shown.
func displayNames(hosts []Host) []string {
	names := []string{}
	for _, host := range hosts {
		names = append(names, dnsutil.Display(host.Name))
	}
	return names
}

// FirstFew names the first few of a list that may have thousands.
func FirstFew(names []string) string {
	const few = 3
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}
