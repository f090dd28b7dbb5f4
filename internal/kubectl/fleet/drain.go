package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// Drain is a drain of a group, or the end of one.
type Drain struct {
	Group   string
	Drained bool
}

// Effect is what a drain does to one host.
type Effect struct {
	Host   string   `json:"host"`
	Before []string `json:"before"`
	After  []string `json:"after"`
	Going  []string `json:"going"`
	Coming []string `json:"coming"`
}

// Plan is a drain that has been found safe.
type Plan struct {
	Drain
	// Hosts are all in the scopes that change. Effects has an entry for each.
	Hosts   []Host
	Effects []Effect
	// records are those to annotate, by cluster.
	records map[string][]kube.Key
}

// annotation returns a drain annotation with the change made. It drops entries
// that would make the servers ignore the whole of it.
func (d Drain) annotation(old string) string {
	groups := slices.DeleteFunc(policy.SplitGroups(old), func(group string) bool {
		return group == d.Group || policy.CheckGroup(group) != nil
	})
	if d.Drained {
		groups = append(groups, d.Group)
	}
	slices.Sort(groups)
	return strings.Join(groups, ",")
}

// Plan tries the drain on the model, which it changes, and refuses one that would
// leave a host with no healthy group.
func (d Drain) Plan(f *Fleet, decided *Decided, hosts []Host) (*Plan, error) {
	if len(hosts) == 0 {
		return nil, errors.New("no cluster that was read has a host")
	}
	if !slices.ContainsFunc(hosts, d.hasGroup) && !d.groupIsKnownElsewhere(f) {
		return nil, fmt.Errorf("no cluster has the group %q for these hosts", d.Group)
	}

	scopes := d.scopesToChange(f, hosts)
	before := decided.hostsIn(scopes)
	if err := d.checkOperatorsHaveGroup(before); err != nil {
		return nil, err
	}
	plan := &Plan{Drain: d, Effects: []Effect{}}
	plan.records = d.applyToModel(f, decided.model, before)
	plan.Hosts = decideWith(decided.model).hostsIn(scopes)

	beforeByName := map[string]Host{}
	for _, host := range before {
		beforeByName[host.Name] = host
	}
	var refused []string
	for _, after := range plan.Hosts {
		effect := effectOn(beforeByName[after.Name], after)
		plan.Effects = append(plan.Effects, effect)
		if d.takesLastHealthyGroup(effect, after) {
			refused = append(refused, effect.Host)
		}
	}
	if len(refused) > 0 {
		return nil, fmt.Errorf("refused, and nothing was written: %s is the last healthy group of %s",
			d.Group, strings.Join(refused, ", "))
	}
	return plan, nil
}

// hasGroup reports whether the drain's group is one of the host's.
func (d Drain) hasGroup(host Host) bool {
	return slices.ContainsFunc(host.Decision.Groups, func(g decide.Group) bool { return g.Name == d.Group })
}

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
	listsAsDrained := func(r *Record) bool { return slices.Contains(policy.SplitGroups(r.DrainAnnotation), d.Group) }
	return !d.Drained && f.hasRecord(listsAsDrained)
}

// scopesToChange returns the hosts' scopes. A drain leaves out those that lack the
// group, unless the group may be in a cluster that was not read. An undrain takes
// them all, because the annotation may have outlived the group.
func (d Drain) scopesToChange(f *Fleet, hosts []Host) map[string]bool {
	takeAll := !f.Complete() || !d.Drained
	scopes := map[string]bool{}
	for _, host := range hosts {
		if takeAll || d.hasGroup(host) {
			scopes[host.Scope()] = true
		}
	}
	return scopes
}

// checkOperatorsHaveGroup refuses to drain a site whose operator has no group, as that operator ignores the TXT.
func (d Drain) checkOperatorsHaveGroup(hosts []Host) error {
	if !d.Drained {
		return nil
	}
	for _, host := range hosts {
		for site, source := range host.Sources() {
			if site.Group == d.Group && source.IgnoresGroups() {
				return fmt.Errorf("refused, and nothing was written: "+
					"the operator in %s has no GROUP, so %s would keep its addresses there",
					site.Cluster, dnsutil.Display(host.Name))
			}
		}
	}
	return nil
}

// applyToModel makes the change to the hosts' sources in m. It returns the sources that changed, by cluster.
func (d Drain) applyToModel(f *Fleet, m *model.Model, hosts []Host) map[string][]kube.Key {
	annotations := map[*api.Record]string{}
	for _, c := range f.Reachable() {
		for _, record := range c.Records {
			annotations[record.Record] = record.DrainAnnotation
		}
	}
	changed := map[string][]kube.Key{}
	for _, host := range hosts {
		for site, source := range host.Sources() {
			old := annotations[source.Record]
			text := d.annotation(old)
			if text == old {
				continue
			}
			record := *source.Record
			record.Drain = policy.SplitGroups(text)
			m.SetRecord(site.Cluster, record.Key, &record)
			changed[site.Cluster] = append(changed[site.Cluster], record.Key)
		}
	}
	return changed
}

func effectOn(before, after Host) Effect {
	withheldBefore := steering.Withheld(before.Host)
	withheldAfter := steering.Withheld(after.Host)
	return Effect{
		Host:   dnsutil.Display(after.Name),
		Before: before.Decision.Active,
		After:  after.Decision.Active,
		Going:  without(withheldAfter, withheldBefore),
		Coming: without(withheldBefore, withheldAfter),
	}
}

// takesLastHealthyGroup reports whether the group would have to go on serving although
// it is drained, or would leave the host to groups that are all unhealthy.
func (d Drain) takesLastHealthyGroup(effect Effect, after Host) bool {
	if !d.Drained {
		return false
	}
	if slices.Contains(effect.After, d.Group) {
		return true
	}
	return slices.Contains(effect.Before, d.Group) && after.Decision.NoneHealthy()
}

// without returns the addresses that are not among others, as they are displayed.
func without(addresses, others []string) []string {
	kept := []string{}
	for _, address := range addresses {
		if !slices.Contains(others, address) {
			kept = append(kept, dnsutil.Display(address))
		}
	}
	return kept
}

// conflictBackoff allows many tries, because the operator writes records often.
var conflictBackoff = wait.Backoff{Steps: 20, Duration: 20 * time.Millisecond, Factor: 1.2, Jitter: 1}

// Apply annotates the records in every reachable cluster, so that the drain
// holds whichever of them is lost later.
func (p *Plan) Apply(ctx context.Context, f *Fleet) {
	f.Each(func(c *Cluster) error {
		for _, key := range p.records[c.Name] {
			if err := p.annotate(ctx, c, key); err != nil {
				return fmt.Errorf("annotating %s: %w", key, err)
			}
		}
		return nil
	})
}

// annotate edits the annotation that the record has now, so that someone else's drain is not lost.
func (p *Plan) annotate(ctx context.Context, c *Cluster, key kube.Key) error {
	isConflict := func(err error) bool { return kube.HasCode(err, http.StatusConflict) }
	return retry.OnError(conflictBackoff, isConflict, func() error {
		return kube.EditAnnotation(ctx, c.API, api.Records.Path(key), api.DrainAnnotation, p.annotation)
	})
}

// CheckServed returns nil if the name servers' answers for p.Hosts agree, and show the change.
func (p *Plan) CheckServed(answers [][]Answer) error {
	for i, effect := range p.Effects {
		agree := Agree(answers[i])
		for _, answer := range answers[i] {
			isGoing := func(address string) bool { return slices.Contains(effect.Going, address) }
			switch {
			case answer.Error != "":
				return fmt.Errorf("%s does not answer for %s: %s", answer.Server, effect.Host, answer.Error)
			case !agree || p.txtIsBehind(effect, answer):
				return fmt.Errorf("%s still has %q for %s", answer.Server, answer.TXT, effect.Host)
			case slices.ContainsFunc(answer.Addresses, isGoing):
				return fmt.Errorf("%s still answers %s with %v", answer.Server, effect.Host, answer.Addresses)
			}
		}
	}
	return nil
}

// txtIsBehind reports whether an answer's TXT does not show the change yet.
func (p *Plan) txtIsBehind(effect Effect, answer Answer) bool {
	listed := slices.Contains(answer.Groups(), p.Group)
	if p.Drained {
		return listed
	}
	// An undrained group may stay out of the TXT: it may be unhealthy, or in a cluster that was not read.
	return !listed && slices.Contains(effect.After, p.Group)
}
