package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"example.com/coredns-activegroups/internal/failover/decide"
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
	groups := slices.DeleteFunc(policy.SplitGroups(old), func(group string) bool { return group == d.Group || policy.CheckGroup(group) != nil })
	if d.Drained {
		groups = append(groups, d.Group)
	}
	slices.Sort(groups)
	return strings.Join(groups, ",")
}

// Plan tries the drain on the model, which it changes, and refuses one that would
// leave a host with no healthy group.
func (d Drain) Plan(f *Fleet, decided *Decided, hosts []Host) (*Plan, error) {
	scopes, known := map[string]bool{}, false
	for _, host := range hosts {
		has := slices.ContainsFunc(host.Decision.Groups, func(g decide.Group) bool { return g.Name == d.Group })
		// An unread cluster may be the group's, and a drain may outlive its group.
		scopes[host.Scope()], known = has || !f.Complete() || !d.Drained, known || has
	}
	switch {
	case len(hosts) == 0:
		return nil, errors.New("no cluster that was read has a host")
	case !known && !d.hasTraces(f):
		return nil, fmt.Errorf("no cluster has the group %q for these hosts", d.Group)
	}

	annotations := map[*api.Record]string{}
	for _, c := range f.Reachable() {
		for _, record := range c.Records {
			annotations[record.Record] = record.DrainAnnotation
		}
	}
	plan, before := &Plan{Drain: d, Effects: []Effect{}, records: map[string][]kube.Key{}}, map[string]Host{}
	for _, host := range decided.AllHosts() {
		if !scopes[host.Scope()] {
			continue
		}
		before[host.Name] = host
		for site, source := range host.Sources() {
			if d.Drained && site.Group == d.Group && source.Record.Group == "" {
				return nil, fmt.Errorf("refused, and nothing was written: the operator in %s has no GROUP, so %s would keep its addresses there",
					site.Cluster, dnsutil.Display(host.Name))
			}
			old := annotations[source.Record]
			if text := d.annotation(old); text != old {
				changed := *source.Record
				changed.Drain = policy.SplitGroups(text)
				decided.model.SetRecord(site.Cluster, changed.Key, &changed)
				plan.records[site.Cluster] = append(plan.records[site.Cluster], changed.Key)
			}
		}
	}

	plan.Hosts = slices.DeleteFunc(decideWith(decided.model).AllHosts(), func(host Host) bool { return !scopes[host.Scope()] })
	var stranded []string
	for _, after := range plan.Hosts {
		was := before[after.Name]
		effect := Effect{
			Host: dnsutil.Display(after.Name), Before: was.Decision.Active, After: after.Decision.Active,
			Going: without(steering.For(after.Host).Withheld(), steering.For(was.Host).Withheld()), Coming: without(steering.For(was.Host).Withheld(), steering.For(after.Host).Withheld()),
		}
		plan.Effects = append(plan.Effects, effect)
		if d.Drained && slices.Contains(effect.After, d.Group) || d.Drained && after.Decision.NoneHealthy() && slices.Contains(effect.Before, d.Group) {
			stranded = append(stranded, effect.Host)
		}
	}
	if len(stranded) > 0 {
		return nil, fmt.Errorf("refused, and nothing was written: %s is the last healthy group of %s", d.Group, strings.Join(stranded, ", "))
	}
	return plan, nil
}

// hasTraces tells a group that is unread, or gone, from a typing error.
func (d Drain) hasTraces(f *Fleet) bool {
	return slices.Contains(f.LeftOut, d.Group) || slices.ContainsFunc(f.Clusters, func(c *Cluster) bool {
		return c.Err != nil && c.Name == d.Group || slices.ContainsFunc(c.Records, func(r *Record) bool {
			return !f.Complete() && slices.Contains(r.ActiveGroups, d.Group) || !d.Drained && slices.Contains(policy.SplitGroups(r.DrainAnnotation), d.Group)
		})
	})
}

func without(addresses, others []string) []string {
	kept := []string{}
	for _, address := range addresses {
		if !slices.Contains(others, address) {
			kept = append(kept, dnsutil.Display(address))
		}
	}
	return kept
}

// Apply annotates the records in every reachable cluster, so that the drain
// holds whichever of them is lost later.
func (p *Plan) Apply(ctx context.Context, f *Fleet) {
	f.Each(func(c *Cluster) error {
		for _, key := range p.records[c.Name] {
			// The operator writes records often, so conflicts are routine.
			backoff := wait.Backoff{Steps: 20, Duration: 20 * time.Millisecond, Factor: 1.2, Jitter: 1}
			if err := retry.RetryOnConflict(backoff, func() error { return p.annotate(ctx, c, key) }); err != nil {
				return fmt.Errorf("annotating %s: %w", key, err)
			}
		}
		return nil
	})
}

// annotate reads the record again, so that someone else's drain is not lost.
func (p *Plan) annotate(ctx context.Context, c *Cluster, key kube.Key) error {
	body, err := c.REST().Get().AbsPath(api.Records.Path(key)).Do(ctx).Raw()
	if err != nil {
		return err
	}
	var current kube.Header
	if err := json.Unmarshal(body, &current); err != nil {
		return err
	}
	value := "null"
	if groups := p.annotation(current.Metadata.Annotations[api.DrainAnnotation]); groups != "" {
		value = strconv.Quote(groups) // group names are printable, which JSON quotes alike
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:%s}}}`, current.Metadata.ResourceVersion, api.DrainAnnotation, value)
	return c.REST().Patch(types.MergePatchType).AbsPath(api.Records.Path(key)).Body(patch).Do(ctx).Error()
}

// Shown returns nil once the name servers' answers for p.Hosts agree, and show the change.
func (p *Plan) Shown(answers [][]Answer) error {
	for i, effect := range p.Effects {
		for _, answer := range answers[i] {
			// Of a group whose cluster was not read, only a drain's outcome is known.
			has, known := slices.Contains(answer.Groups(), p.Group), p.Drained || slices.Contains(effect.After, p.Group)
			switch {
			case answer.Error != "":
				return fmt.Errorf("%s does not answer for %s: %s", answer.Server, effect.Host, answer.Error)
			case known && has == p.Drained || !Agree(answers[i]):
				return fmt.Errorf("%s still has %q for %s", answer.Server, answer.TXT, effect.Host)
			case len(without(effect.Going, answer.Addresses)) < len(effect.Going):
				return fmt.Errorf("%s still answers %s with %v", answer.Server, effect.Host, answer.Addresses)
			}
		}
	}
	return nil
}
