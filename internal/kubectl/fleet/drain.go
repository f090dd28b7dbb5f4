package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Drain is a drain of a group, or the end of one.
type Drain struct {
	Group   string
	Drained bool
	// All is set if the user named no host. Except then has the hosts and patterns to leave out.
	All    bool
	Except object.Hosts
	// AsObject asks for a Drain object in place of annotations. Only an object holds Until, Reason and By.
	AsObject   bool
	Until      time.Time
	Reason, By string
}

// Plan is a drain that has been found safe.
type Plan struct {
	Drain
	Preview
	// OnlyThere names the hosts that have no other group, and so stay in the drained one.
	OnlyThere []string
	// Latching names the hosts with manual failback that the drain moves to a later tier.
	Latching []string
	// Warnings says what the change does not achieve, although the user may expect it.
	Warnings []string

	after *Decided
	// servedBefore has every host as the name servers have it.
	servedBefore []Host
	// records are those to annotate, by cluster.
	records map[string][]kube.Key
	// object is the Drain to write, or nil.
	object *object.Drain
	// lift is what an undrain takes out of the Drains.
	lift lift
}

// Plan tries the change on the current decision, and refuses a drain that would leave a host with no healthy group.
func (d Drain) Plan(f *Fleet, decided *Decided, hosts []Host) (*Plan, error) {
	if len(hosts) == 0 {
		return nil, errors.New("no cluster that was read has a host")
	}
	if !slices.ContainsFunc(hosts, d.hasGroup) && !d.groupIsKnownElsewhere(f) {
		return nil, fmt.Errorf("no cluster has the group %q for these hosts%s", d.Group, suggestGroup(d.Group, hosts))
	}
	if !d.Drained {
		return d.planUndrain(f, decided, hosts)
	}
	hosts, err := d.hostsToDrain(f, hosts)
	if err != nil {
		return nil, err
	}
	scopes := scopesOf(hosts)
	if err := d.checkOperatorsHaveGroup(decided.hostsIn(scopes)); err != nil {
		return nil, err
	}

	plan := &Plan{Drain: d, servedBefore: decided.AllHosts()}
	if d.AsObject {
		plan.object, err = d.object(f, decided, hosts)
		if err != nil {
			return nil, err
		}
		plan.after = decided.after(func(m *model.Model) { addDrain(f, m, plan.object) })
	} else {
		plan.after = decided.after(func(m *model.Model) { plan.records = d.annotateModel(f, m, decided.hostsIn(scopes)) })
	}
	plan.Preview = newPreview(decided, plan.after, scopes)
	plan.leaving = []string{d.Group}
	if err := plan.guard(f); err != nil {
		return nil, err
	}
	plan.noteSideEffects()
	return plan, nil
}

// hasGroup reports whether the drain's group is one of the host's.
func (d Drain) hasGroup(host Host) bool { return host.hasGroup(d.Group) }

// groupIsKnownElsewhere reports whether a group that no host has is still no typing
// error: its cluster was not read, or it is gone and has left its drain behind.
func (d Drain) groupIsKnownElsewhere(f *Fleet) bool {
	if slices.Contains(f.LeftOut, d.Group) {
		return true
	}
	if cluster := f.Find(d.Group); cluster != nil && cluster.Err != nil {
		return true
	}
	listsAsActive := func(r *Record) bool { return slices.Contains(r.ActiveGroups, d.Group) }
	if !f.Complete() && f.hasRecord(listsAsActive) {
		return true
	}
	listsAsDrained := func(r *Record) bool { return slices.Contains(object.SplitGroups(r.DrainAnnotation), d.Group) }
	hasDrain := func(c *Cluster) bool { return len(c.drainsOf(d.Group)) > 0 }
	return !d.Drained && (f.hasRecord(listsAsDrained) || slices.ContainsFunc(f.Clusters, hasDrain))
}

// hostsToDrain leaves out the exceptions, and the hosts that lack the group unless it may be in a cluster that was not read.
func (d Drain) hostsToDrain(f *Fleet, hosts []Host) ([]Host, error) {
	for _, entry := range d.Except {
		matches := func(host Host) bool { return object.Hosts{entry}.Match(host.Name) }
		if !slices.ContainsFunc(hosts, matches) {
			typed := dnsutil.Display(entry)
			return nil, refusal("--except %s matches no host%s", typed, SuggestHost(typed, hosts))
		}
	}
	hosts = selectHosts(hosts, func(host Host) bool {
		return !d.Except.Match(host.Name) && (d.hasGroup(host) || !f.Complete())
	})
	if len(hosts) == 0 {
		return nil, refusal("--except leaves no host of %s to drain", d.Group)
	}
	return hosts, nil
}

func refusal(format string, args ...any) error {
	return fmt.Errorf("refused, and nothing was written: "+format, args...)
}

// checkOperatorsHaveGroup refuses to drain a site whose operator has no group, as that operator ignores the TXT.
func (d Drain) checkOperatorsHaveGroup(hosts []Host) error {
	for _, host := range hosts {
		for site, source := range host.Sources() {
			if site.Group == d.Group && source.IgnoresGroups() {
				return refusal("the operator in %s has no GROUP, so %s would keep its addresses there",
					site.Cluster, dnsutil.Display(host.Name))
			}
		}
	}
	return nil
}

// guard refuses a drain of a host's last healthy group. A host that has no other group at all
// is only listed, unless the user named just such hosts, so that the drain would move nothing.
func (p *Plan) guard(f *Fleet) error {
	var refused, doubts []string
	for i, host := range p.Hosts {
		switch {
		case p.Except.Match(host.Name) && !host.isDrained(p.Group):
			// The Drain that this one replaces covered the host, so the group returns to it.
		case f.HasEveryCluster() && p.isOnlyGroupOf(host):
			p.OnlyThere = append(p.OnlyThere, p.Effects[i].Host)
		case p.takesLastHealthyGroup(p.before[i], host):
			refused = append(refused, p.Effects[i].Host)
			doubts = append(doubts, p.doubtsOnOthers(p.before[i])...)
		}
	}
	if !p.All && len(p.OnlyThere) == len(p.Hosts) {
		refused = p.OnlyThere
	}
	if len(refused) == 0 {
		return nil
	}
	err := refusal("%s is the last healthy group of %s", p.Group, FirstFew(refused))
	if len(doubts) > 0 {
		return fmt.Errorf("%w; %s", err, doubts[0])
	}
	return err
}

// doubtsOnOthers says why a host's other groups cannot take over.
func (d Drain) doubtsOnOthers(host Host) []string {
	var doubts []string
	for _, group := range host.Decision.Groups {
		if doubt := host.Served.doubt(group.Name); doubt != "" && group.Name != d.Group {
			doubts = append(doubts, fmt.Sprintf("%s cannot take over %s (%s)", group.Name, dnsutil.Display(host.Name), doubt))
		}
	}
	return doubts
}

func (d Drain) isOnlyGroupOf(host Host) bool {
	return len(host.Decision.Groups) == 1 && d.hasGroup(host)
}

// takesLastHealthyGroup reports whether the group would have to go on serving although
// it is drained, or would leave the host to groups that a name server or a probe has in doubt.
func (d Drain) takesLastHealthyGroup(before, after Host) bool {
	if after.isServedBy(d.Group) {
		return true
	}
	drained, _ := before.Decision.Group(d.Group)
	isCalledFor := slices.Contains(before.Served.Probed.Active, d.Group) && !before.Served.Probed.NoneHealthy()
	isNeeded := before.isServedBy(d.Group) || drained.State == decide.Standby || isCalledFor
	canTakeOver := func(group decide.Group) bool {
		return group.Name != d.Group && isReady(group.State) && before.Served.doubt(group.Name) == ""
	}
	return isNeeded && !slices.ContainsFunc(after.Decision.Groups, canTakeOver)
}

func (p *Plan) noteSideEffects() {
	var exceptedInVain, drainedAlready, disputed []string
	for i, host := range p.Hosts {
		name := p.Effects[i].Host
		if p.before[i].Served.Disagree() {
			disputed = append(disputed, name)
		}
		if host.hasManualFailback() && host.servingTier() > p.before[i].servingTier() {
			p.Latching = append(p.Latching, name)
		}
		switch {
		case p.before[i].isDrained(p.Group):
			drainedAlready = append(drainedAlready, name)
		case p.Except.Match(host.Name) && host.isDrained(p.Group):
			exceptedInVain = append(exceptedInVain, name)
		}
	}
	if len(disputed) > 0 {
		p.warn("the name servers disagree on %s; see `kubectl activegroups status`", FirstFew(disputed))
	}
	if len(exceptedInVain) > 0 {
		p.warn("--except does not keep %s, which shares a scope or goes together with a drained host", FirstFew(exceptedInVain))
	}
	if len(drainedAlready) > 0 && !p.Until.IsZero() {
		p.warn("%s was already drained for %s, and --for ends no other drain than this one", p.Group, FirstFew(drainedAlready))
	}
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// Apply writes to every reachable cluster, so that the change holds whichever of them is lost later.
func (p *Plan) Apply(ctx context.Context, f *Fleet) {
	f.Each(func(c *Cluster) error {
		for _, key := range p.records[c.Name] {
			if err := p.annotate(ctx, c, key); err != nil {
				return fmt.Errorf("annotating %s: %w", key, err)
			}
		}
		if p.object != nil {
			return c.writeDrain(ctx, p.object)
		}
		if !p.Drained {
			return p.liftDrains(ctx, c)
		}
		return nil
	})
}
