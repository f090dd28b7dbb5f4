package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// Drain is a drain of a group, or the end of one.
type Drain struct {
	Group   string
	Drained bool
	// All is set if the user named no host. Except then has the hosts and patterns to leave out.
	All    bool
	Except object.Hosts
	// Force allows a drain that is not known to be safe.
	Force bool
	// AsObject asks for a Drain object in place of annotations. Only an object holds Until, Reason and By.
	AsObject   bool
	Until      time.Time
	Reason, By string
	// IsDrill gives the object a name of its own, so that it replaces no Drain that is meant to last.
	IsDrill bool
}

// Plan is a drain that has been found safe.
type Plan struct {
	Drain
	Preview
	// IsAhead is set if the group has no host yet.
	IsAhead bool
	// OnlyThere names the hosts that have no other group, and so stay in the drained one.
	OnlyThere []string
	// Latching names the hosts with manual failback that the drain moves to a later tier.
	Latching []string
	// Warnings says what the change does not achieve, although the user may expect it.
	Warnings []string

	// all has every host as it is.
	all Hosts
	// released are the hosts that the Drain which this one replaces covered, and that are now exceptions.
	released Hosts
	// records are those to annotate, by cluster.
	records map[string][]kube.Key
	// object is the Drain to write, or nil.
	object *object.Drain
	// lift is what an undrain takes out of the Drains.
	lift lift
}

// Plan tries the change on some of all hosts, and refuses a drain that would leave one with no healthy group.
func (d Drain) Plan(f *Fleet, all, hosts Hosts) (*Plan, error) {
	if len(hosts) == 0 {
		return nil, errors.New("no cluster that was read has a host")
	}
	if !slices.ContainsFunc(hosts, d.hasGroup) && !d.groupIsKnownElsewhere(f) {
		if d.Drained && d.coversEveryHost(f) && all.Roster().MistakenFor(d.Group, nil) == "" {
			return d.planAhead(f, all)
		}
		return nil, fmt.Errorf("no cluster has the group %q for these hosts%s", d.Group, suggestGroup(d.Group, hosts))
	}
	if !d.Drained {
		return d.planUndrain(f, all, hosts)
	}
	hosts, err := d.hostsToDrain(f, hosts)
	if err != nil {
		return nil, err
	}
	// The operator reads one TXT for a scope, so its hosts are drained together.
	drained := all.inScopesOf(hosts)
	if err := d.checkOperatorsHaveGroup(drained); err != nil {
		return nil, err
	}

	plan := &Plan{Drain: d, all: all}
	if d.AsObject {
		plan.object, err = d.object(f, all, hosts)
	} else {
		hosts, err = plan.withRecords(hosts, drained)
		plan.records = d.recordsToAnnotate(drained)
	}
	if err != nil {
		return nil, err
	}
	plan.noteReleased(f)
	before := all.movingWith(hosts)
	plan.Preview = newPreview(before, plan.afterDrain(before, hosts.scopes()), hosts)
	plan.leaving = []string{d.Group}
	if err := plan.guard(f); err != nil {
		return nil, err
	}
	plan.noteSideEffects()
	return plan, nil
}

// planAhead is for a group that has no host yet, so that its cluster can be set up without getting traffic.
func (d Drain) planAhead(f *Fleet, all Hosts) (plan *Plan, err error) {
	plan = &Plan{Drain: d, all: all, Preview: newPreview(nil, nil, nil), IsAhead: true}
	plan.warn("no cluster has the group %q yet, so no traffic moves", d.Group)
	plan.object, err = d.object(f, all, nil)
	return plan, err
}

// withRecords leaves out the hosts whose scopes have no record to annotate, because only a cluster that was not read has them.
func (p *Plan) withRecords(hosts, inTheirScopes Hosts) (Hosts, error) {
	scopes := inTheirScopes.Where(func(host Host) bool { return len(host.sources) > 0 }).scopes()
	lacking := hosts.Where(func(host Host) bool { return !scopes[host.Scope] }).Names()
	if len(lacking) == len(hosts) {
		return nil, refusal("no cluster that was read has a DNSRecord of %s to annotate", FirstFew(lacking))
	}
	if len(lacking) > 0 {
		p.warn("no cluster that was read has a DNSRecord of %s to annotate, so that is not drained", FirstFew(lacking))
	}
	return hosts.Where(func(host Host) bool { return scopes[host.Scope] }), nil
}

// afterDrain returns hosts as they are once the Drain is written, or some of their scopes are annotated.
func (p *Plan) afterDrain(hosts Hosts, scopes map[string]bool) Hosts {
	if !hosts.haveView() {
		return expecting(hosts, func(host Host) []string { return without(host.Active, []string{p.Group}) })
	}
	return redecide(hosts, change{drains: func(host Host, site report.Site) []string {
		isDrained := scopes[host.Scope]
		if p.object != nil {
			isDrained = site.Group == p.Group && p.object.Covers(host.canonical())
		}
		if isDrained {
			return append(slices.Clip(site.Drain), p.Group)
		}
		return site.Drain
	}})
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
func (d Drain) hostsToDrain(f *Fleet, hosts Hosts) (Hosts, error) {
	for _, entry := range d.Except {
		matches := func(host Host) bool { return object.Hosts{entry}.Match(host.canonical()) }
		if !slices.ContainsFunc(hosts, matches) {
			typed := dnsutil.Display(entry)
			return nil, refusal("--except %s matches no host%s", typed, SuggestHost(typed, hosts.Names()))
		}
	}
	hosts = hosts.Where(func(host Host) bool {
		return !d.Except.Match(host.canonical()) && (d.hasGroup(host) || !f.Complete())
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
func (d Drain) checkOperatorsHaveGroup(hosts Hosts) error {
	for _, host := range hosts {
		for _, s := range host.sources {
			if s.group() == d.Group && s.IgnoresGroups() {
				return refusal("the operator in %s has no GROUP, so %s would keep its addresses there", s.cluster.Name, host.Name)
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
		case f.HasEveryCluster() && p.isOnlyGroupOf(host):
			// It keeps its addresses, even if its scope's TXT drops the group.
			p.OnlyThere = append(p.OnlyThere, host.Name)
			p.Effects[i].After, p.Effects[i].Going = p.before[i].Active, []string{}
		case p.takesLastHealthyGroup(p.before[i], host):
			refused = append(refused, host.Name)
			doubts = append(doubts, p.doubtsOnOthers(p.before[i])...)
		}
	}
	if !p.All && len(p.OnlyThere) == len(p.Hosts) {
		refused = p.OnlyThere
	}
	if len(refused) == 0 {
		return nil
	}
	why := fmt.Sprintf("%s is the last healthy group of %s", p.Group, FirstFew(refused))
	if !p.Hosts.haveView() {
		why = fmt.Sprintf("without a view, %s may be the last healthy group of %s", p.Group, FirstFew(refused))
	}
	if len(doubts) > 0 {
		why += "; " + doubts[0]
	}
	if !p.Force {
		return refusal("%s; --force drains it all the same", why)
	}
	p.warn("%s. The name servers do not obey a drain that would leave no healthy group", why)
	return nil
}

// doubtsOnOthers says why a host's other groups cannot take over.
func (d Drain) doubtsOnOthers(host Host) []string {
	var doubts []string
	for _, group := range host.Groups {
		if doubt := host.doubt(group.Name); doubt != "" && group.Name != d.Group {
			doubts = append(doubts, fmt.Sprintf("%s cannot take over %s (%s)", group.Name, host.Name, doubt))
		}
	}
	return doubts
}

// isOnlyGroupOf goes by the host's own sites. Its scope may have other groups, for other hosts.
func (d Drain) isOnlyGroupOf(host Host) bool {
	isOther := func(group report.Group) bool { return group.Name != d.Group && len(group.Clusters) > 0 }
	return len(host.group(d.Group).Clusters) > 0 && !slices.ContainsFunc(host.Groups, isOther)
}

// takesLastHealthyGroup reports whether the group would have to go on serving although
// it is drained, or would leave the host to groups that are in doubt.
func (d Drain) takesLastHealthyGroup(before, after Host) bool {
	if after.isServedBy(d.Group) {
		return true
	}
	mayBeHealthy := []decide.State{decide.Standby, report.Unlisted, report.Unknown}
	isNeeded := before.isServedBy(d.Group) || slices.Contains(mayBeHealthy, before.group(d.Group).State)
	canTakeOver := func(group report.Group) bool {
		return group.Name != d.Group && isReady(group.State) && before.doubt(group.Name) == ""
	}
	return isNeeded && !slices.ContainsFunc(after.Groups, canTakeOver)
}

func (p *Plan) noteSideEffects() {
	var exceptedInVain, drainedAlready, disputed []string
	for i, host := range p.Hosts {
		before := p.before[i]
		if before.Disagree() {
			disputed = append(disputed, host.Name)
		}
		if host.Inputs.Spec.IsManual() && host.servingTier() > before.servingTier() {
			p.Latching = append(p.Latching, host.Name)
		}
		switch {
		case before.isDrained(p.Group):
			drainedAlready = append(drainedAlready, host.Name)
		case p.Except.Match(host.canonical()):
			exceptedInVain = append(exceptedInVain, host.Name)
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
