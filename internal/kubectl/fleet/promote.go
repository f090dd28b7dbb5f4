package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Promote gives a group the traffic of a host with manual failback.
type Promote struct {
	Group string
	// Force allows a group that is unhealthy.
	Force bool
	By    string
}

// Promotion is a promotion that has been found safe.
type Promotion struct {
	Preview
	Counter int64
	// Forced is set if the group is unhealthy.
	Forced bool
	// Out has the groups that then wait for a promotion of their own.
	Out []string

	latches []*object.Latch
}

// Plan tries the promotion on the current decision, for a host and all that go together with it.
func (p Promote) Plan(f *Fleet, decided *Decided, named Host) (*Promotion, error) {
	if err := f.checkLatchesAreKnown(); err != nil {
		return nil, err
	}
	if !named.hasManualFailback() && !named.Decision.Latch.InForce() {
		return nil, refusal("%s has neither `failback: Manual` nor a latch, so its traffic follows health and priority; "+
			"to move it, use `kubectl activegroups drain`", dnsutil.Display(named.Name))
	}
	hosts := decided.withCompanions([]Host{named})
	forced, err := p.guard(hosts)
	if err != nil {
		return nil, err
	}
	counter, err := f.nextCounter(hosts)
	if err != nil {
		return nil, err
	}

	promotion := &Promotion{Counter: counter, Forced: forced, latches: p.latchesFor(f, hosts, counter, forced)}
	promotion.Out = promotion.latches[0].Spec.Out
	after := decided.after(func(m *model.Model) {
		for _, c := range f.Reachable() {
			for _, latch := range promotion.latches {
				m.SetLatch(c.Name, latch.Key, latch)
			}
		}
	})
	promotion.Preview = newPreview(decided, after, scopesOf(hosts))
	promotion.joining = []string{p.Group}
	for _, host := range promotion.Hosts {
		if !host.isServedBy(p.Group) {
			group, _ := host.Decision.Group(p.Group)
			return nil, refusal("%s would still not serve %s: %s", p.Group, dnsutil.Display(host.Name), group.Reason)
		}
	}
	for _, group := range named.Decision.Groups {
		promotion.leaving = append(promotion.leaving, group.Name)
	}
	return promotion, nil
}

func (f *Fleet) checkLatchesAreKnown() error {
	for _, c := range f.Reachable() {
		if c.Policies.Forbidden || c.Latches.Forbidden {
			return refusal("%s", strings.Join(f.Forbidden(), "; "))
		}
	}
	return nil
}

// guard reports whether the promotion has to be forced, and refuses it if it may not be.
func (p Promote) guard(hosts []Host) (forced bool, err error) {
	for _, host := range hosts {
		if !host.hasSiteOf(p.Group) {
			return false, refusal("no cluster that was read has the group %q for %s%s",
				p.Group, dnsutil.Display(host.Name), suggestGroup(p.Group, []Host{host}))
		}
	}
	for _, host := range hosts {
		name := dnsutil.Display(host.Name)
		group, _ := host.Decision.Group(p.Group)
		doubt := host.Served.doubt(p.Group)
		if !isHealthy(group.State) {
			doubt = cmp.Or(group.Reason, doubt)
		}
		switch {
		case host.isDrained(p.Group):
			return false, refusal("%s is drained for %s; run `kubectl activegroups undrain` first", p.Group, name)
		case doubt == "":
		case p.Force:
			forced = true
		default:
			return false, refusal("%s is not healthy for %s (%s); --force promotes it all the same", p.Group, name, doubt)
		}
	}
	return forced, nil
}

// nextCounter returns one that is above that of every latch that the hosts' scopes have.
func (f *Fleet) nextCounter(hosts []Host) (int64, error) {
	var counter int64
	names := map[string]bool{}
	for _, host := range hosts {
		counter = max(counter, host.Decision.Latch.NextCounter())
		names[object.LatchName(host.Scope())] = true
	}
	for _, c := range f.Reachable() {
		for _, latch := range c.Latches.Objects {
			if !names[latch.Key.Name] {
				continue
			}
			if latch.Refusal != "" {
				return 0, refusal("FailoverLatch %s in %s cannot be read: %s", latch.Key, c.Name, latch.Refusal)
			}
			counter = max(counter, latch.Spec.NextCounter())
		}
	}
	return counter, nil
}

// latchesFor returns a latch for each of the hosts' scopes.
func (p Promote) latchesFor(f *Fleet, hosts []Host, counter int64, forced bool) []*object.Latch {
	byScope := map[string][]Host{}
	for _, host := range hosts {
		byScope[host.Scope()] = append(byScope[host.Scope()], host)
	}
	var latches []*object.Latch
	for _, scope := range slices.Sorted(maps.Keys(byScope)) {
		first := byScope[scope][0]
		spec := first.Decision.Promotion(p.Group, counter)
		spec.Forced = forced
		spec.By = p.By
		spec.Addresses = decide.LatchAddresses(sitesOf(byScope[scope]), spec.Serving)
		if first.ScopePolicy != nil {
			spec.Policy = first.ScopePolicy.Key.String()
		} else {
			spec.Policy = first.Decision.Latch.Policy
		}
		key := kube.Key{Namespace: f.ServerNamespace, Name: object.LatchName(scope)}
		latches = append(latches, &object.Latch{Key: key, Scope: scope, Spec: *spec})
	}
	return latches
}

func sitesOf(hosts []Host) []*health.Site {
	var sites []*health.Site
	for _, host := range hosts {
		for _, site := range host.Sites {
			sites = append(sites, site.Site)
		}
	}
	return sites
}

// ErrOvertaken means that a latch was written after the clusters were read, and beats the promotion.
var ErrOvertaken = errors.New("a newer latch was written meanwhile; see `kubectl activegroups status`, and promote again")

// Apply writes the latches to every reachable cluster that has their CRD.
func (p *Promotion) Apply(ctx context.Context, f *Fleet) {
	f.Each(func(c *Cluster) error {
		if !c.Latches.Installed {
			return nil
		}
		for _, latch := range p.latches {
			if err := retryConflicts(func() error { return c.writeLatch(ctx, latch) }); err != nil {
				return fmt.Errorf("writing FailoverLatch %s: %w", latch.Key, err)
			}
		}
		return nil
	})
}

func (c *Cluster) writeLatch(ctx context.Context, latch *object.Latch) error {
	stored := object.LatchObject(latch.Key.Namespace, latch.Scope, &latch.Spec)
	data, err := c.API.Do(ctx, kube.Request{Path: object.Latches.Path(latch.Key)})
	if err != nil && !kube.HasCode(err, http.StatusNotFound) {
		return err
	}
	if err == nil {
		current, err := object.Latches.Decode(data)
		if err != nil {
			return err
		}
		if !latch.Spec.Beats(&current.Spec) {
			return checkSameOutcome(&current.Spec, &latch.Spec)
		}
		var header kube.Header
		if err := json.Unmarshal(data, &header); err != nil {
			return err
		}
		stored.ResourceVersion = header.Metadata.ResourceVersion
	}
	return store(ctx, c, object.Latches.Collection, stored)
}

// checkSameOutcome accepts a name server's copy of the promotion, which can arrive before our own write.
func checkSameOutcome(current, promotion *object.LatchSpec) error {
	if slices.Equal(current.Serving, promotion.Serving) {
		return nil
	}
	return ErrOvertaken
}
