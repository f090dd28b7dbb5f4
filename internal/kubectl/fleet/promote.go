package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Promote gives a group the traffic of a host with manual failback.
type Promote struct {
	Group string
	// Force allows a group that is not known to be healthy.
	Force bool
	By    string
}

// Promotion is a promotion that has been found safe.
type Promotion struct {
	Preview
	Counter int64
	// Forced is set if the group is not known to be healthy.
	Forced bool
	// Out has the groups that then wait for a promotion of their own.
	Out []string

	// MakeSure has what the name servers cannot know, and the person answers for.
	MakeSure []string

	latches []*object.Latch
}

// Plan tries the promotion for one of all hosts, and those that go together with it.
func (p Promote) Plan(f *Fleet, all Hosts, named Host) (*Promotion, error) {
	if err := f.checkLatchesAreKnown(); err != nil {
		return nil, err
	}
	switch hasLatch := named.Inputs.Latch.InForce(); {
	case named.Basis != FromView && (!hasLatch || len(named.Priority) == 0):
		return nil, refusal("without a view, a promotion needs a latch and its policy's priority, and the clusters that were read lack one for %s", named.Name)
	case !hasLatch && !named.Inputs.Spec.IsManual():
		return nil, refusal("%s has neither `failback: Manual` nor a latch, so its traffic follows health and priority; "+
			"to move it, use `kubectl activegroups drain`", named.Name)
	}
	hosts := all.movingWith(Hosts{named})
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
	promotion.Preview = newPreview(hosts, p.after(hosts, promotion.latches), hosts)
	promotion.joining = []string{p.Group}
	for _, host := range promotion.Hosts {
		if !host.isServedBy(p.Group) {
			return nil, refusal("%s would still not serve %s: %s", p.Group, host.Name, host.group(p.Group).Reason)
		}
	}
	for _, group := range named.Groups {
		if policy.TierOf(named.Priority, group.Name) != promotion.latches[0].Spec.Tier {
			promotion.leaving = append(promotion.leaving, group.Name)
		}
	}
	promotion.MakeSure = p.makeSure(f, named)
	return promotion, nil
}

func (p Promote) makeSure(f *Fleet, host Host) []string {
	sure := []string{p.Group + " has the latest data"}
	if others := without(host.Active, []string{p.Group}); len(others) > 0 {
		sure = append(sure, strings.Join(others, ", ")+" takes no more writes, because DNS closes no open connection")
	}
	if unwritten := f.UnwrittenVoters(); len(unwritten) > 0 {
		sure = append(sure, "the name servers of "+strings.Join(unwritten, ", ")+" are stopped, or out of clients' reach: "+
			"they cannot be told, and may give the old addresses until they read another cluster")
	}
	return sure
}

func (p Promote) after(hosts Hosts, latches []*object.Latch) Hosts {
	if !hosts.haveView() {
		return expecting(hosts, func(Host) []string { return []string{p.Group} })
	}
	byScope := map[string]*object.LatchSpec{}
	for _, latch := range latches {
		byScope[dnsutil.Display(latch.Scope)] = &latch.Spec
	}
	return redecide(hosts, change{latches: byScope})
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
func (p Promote) guard(hosts Hosts) (forced bool, err error) {
	for _, host := range hosts {
		if len(host.group(p.Group).Clusters) == 0 {
			return false, refusal("no cluster that was read has the group %q for %s%s", p.Group, host.Name, suggestGroup(p.Group, Hosts{host}))
		}
	}
	for _, host := range hosts {
		doubt := host.doubt(p.Group)
		if host.Basis != FromView {
			doubt = cmp.Or(doubt, "there is no view of a name server")
		}
		switch {
		case host.isDrained(p.Group):
			return false, refusal("%s is drained for %s; run `kubectl activegroups undrain` first", p.Group, host.Name)
		case doubt == "":
		case p.Force:
			forced = true
		case host.Basis == FromView:
			return false, refusal("%s is not healthy for %s (%s); --force promotes it all the same", p.Group, host.Name, doubt)
		default:
			return false, refusal("%s is not known to be healthy for %s (%s); --force promotes it all the same", p.Group, host.Name, doubt)
		}
	}
	return forced, nil
}

// nextCounter returns one that is above that of every latch that the hosts' scopes have, or that name servers can make from one.
func (f *Fleet) nextCounter(hosts Hosts) (int64, error) {
	var counter int64
	names := map[string]bool{}
	for _, host := range hosts {
		counter = max(counter, host.Inputs.Latch.PromotionCounter(), f.latchInBallots(host.Question().Scope).PromotionCounter())
		names[object.LatchName(host.Question().Scope)] = true
	}
	for _, c := range f.Reachable() {
		for _, latch := range c.Latches.Objects {
			if !names[latch.Key.Name] {
				continue
			}
			if latch.Refusal != "" {
				return 0, refusal("FailoverLatch %s in %s cannot be read: %s", latch.Key, c.Name, latch.Refusal)
			}
			counter = max(counter, latch.Spec.PromotionCounter())
		}
	}
	return counter, nil
}

// latchesFor returns a latch for each of the hosts' scopes.
func (p Promote) latchesFor(f *Fleet, hosts Hosts, counter int64, forced bool) []*object.Latch {
	var latches []*object.Latch
	for _, ofScope := range hosts.groupedBy(scopeOf) {
		first := ofScope[0]
		spec := decide.Promotion(first.Priority, p.Group, counter)
		spec.Forced, spec.By, spec.Policy = forced, p.By, first.Inputs.Policy
		// The name servers may be cut off from each other although this machine reaches them all.
		mayBeFenced := first.Basis != FromView || (first.Wait != nil && first.Wait.Fenced)
		spec.Unconfirmed = mayBeFenced || len(f.UnwrittenVoters()) > 0
		if old := first.Inputs.Latch; old != nil {
			spec.Policy = cmp.Or(spec.Policy, old.Policy)
			if first.Basis != FromView {
				// The servers may go by another priority than the objects show, so no other group is let back in.
				spec.Out = sortedSet(slices.Concat(spec.Out, without(old.Out, spec.Serving)))
			}
		}
		var addresses []string
		for _, host := range ofScope {
			for _, address := range host.group(p.Group).Addresses {
				addresses = append(addresses, object.CanonicalAddress(address.Value))
			}
		}
		addresses = sortedSet(addresses)
		spec.Addresses = addresses[:min(len(addresses), v1alpha1.MaxAddresses)]

		scope := first.Question().Scope
		key := kube.Key{Namespace: f.ServerNamespace, Name: object.LatchName(scope)}
		latches = append(latches, &object.Latch{Key: key, Scope: scope, Spec: *spec})
	}
	return latches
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
