package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// lift is the hosts that an undrain takes out of the Drains.
type lift struct {
	everyHost bool
	hosts     object.Hosts
}

// from returns what is left of a Drain: the same one if the lift does not bear on it, and nil if nothing is.
func (l lift) from(drain *object.Drain) *object.Drain {
	if l.everyHost {
		return nil
	}
	if drain.Refusal != "" || !slices.ContainsFunc(l.hosts, drain.Covers) {
		return drain
	}
	rest := *drain
	rest.Hosts = slices.DeleteFunc(slices.Clone(drain.Hosts), func(entry string) bool {
		_, isLifted := slices.BinarySearch(l.hosts, entry)
		return isLifted
	})
	if len(drain.Hosts) > 0 && len(rest.Hosts) == 0 {
		return nil
	}
	stillCovered := slices.DeleteFunc(slices.Clone(l.hosts), func(host string) bool { return !rest.Covers(host) })
	rest.Except = slices.Concat(drain.Except, stillCovered)
	slices.Sort(rest.Except)
	return &rest
}

// planUndrain takes in the hosts that move with the named ones, because a drain of any of them holds them all.
// It also takes those that lack the group, because an annotation may have outlived it.
func (d Drain) planUndrain(f *Fleet, all, named Hosts) (*Plan, error) {
	hosts := all.movingWith(named)
	plan := &Plan{Drain: d, lift: lift{everyHost: d.coversEveryHost(f)}, records: d.recordsToAnnotate(hosts)}
	// As an exception, a wildcard host could match hosts in the namespaces that were not read.
	liftable := hosts.Where(func(host Host) bool { return f.Namespace == "" || !isWildcard(host) })
	plan.lift.hosts = entriesFor(liftable)
	if others := d.alsoMatched(all, liftable); len(others) > 0 && plan.changesADrain(f) {
		return nil, refusal("in a Drain, a wildcard host stands for every host below it; name %s too", FirstFew(others))
	}

	left := plan.drainsLeft(f)
	after := expecting(hosts, func(host Host) []string { return host.Active })
	if hosts.haveView() {
		after = redecide(hosts, change{drains: func(host Host, site report.Site) []string {
			covers := func(l leftDrain) bool { return l.Covers(host.canonical()) }
			if site.Group == d.Group && slices.ContainsFunc(left, covers) {
				return site.Drain
			}
			// What a cluster that was not read holds cannot be lifted.
			if !slices.ContainsFunc(host.sources, func(s source) bool { return s.group() == site.Group }) {
				return site.Drain
			}
			return slices.DeleteFunc(slices.Clone(site.Drain), func(group string) bool { return strings.EqualFold(group, d.Group) })
		}})
	} else {
		plan.warn("without a view it is not known whether %s will serve, so that is neither shown nor waited for", d.Group)
	}
	if !f.Complete() {
		plan.warn("a cluster that was not read may go on draining %s, or may not, so the preview and the wait can be wrong", d.Group)
	}
	plan.Preview = newPreview(hosts, after, hosts)
	plan.joining = []string{d.Group}
	plan.noteWhatKeepsOut(f, left)
	return plan, nil
}

// leftDrain is what an undrain leaves of a running Drain of its group.
type leftDrain struct {
	*object.Drain
	cluster *Cluster
}

func (p *Plan) drainsLeft(f *Fleet) []leftDrain {
	var left []leftDrain
	for _, c := range f.Reachable() {
		for _, drain := range c.drainsOf(p.Group) {
			if c.ownDrains[drain.Name] {
				drain = p.lift.from(drain)
			}
			if drain != nil && drain.RunsAt(time.Now()) {
				left = append(left, leftDrain{drain, c})
			}
		}
	}
	return left
}

// drainsToLift returns the command line's own Drains in a cluster that the undrain changes or deletes.
func (p *Plan) drainsToLift(c *Cluster) []*object.Drain {
	return slices.DeleteFunc(c.drainsOf(p.Group), func(drain *object.Drain) bool {
		return !c.ownDrains[drain.Name] || p.lift.from(drain) == drain
	})
}

func (p *Plan) changesADrain(f *Fleet) bool {
	return slices.ContainsFunc(f.Reachable(), func(c *Cluster) bool { return len(p.drainsToLift(c)) > 0 })
}

func (p *Plan) noteWhatKeepsOut(f *Fleet, left []leftDrain) {
	for _, c := range f.Reachable() {
		if settings := c.Server.Settings; settings != nil && slices.Contains(settings.Policy.Drain, p.Group) {
			p.warn("the Corefile also drains %s in %s, and has to be changed too", p.Group, c.Name)
		}
		if c.Drains.Forbidden {
			p.warn("any Drain stays, because %s", c.forbiddenOnDrains("list"))
		}
	}
	for _, drain := range left {
		covered := p.Hosts.Where(func(host Host) bool { return drain.Covers(host.canonical()) }).Names()
		if len(covered) == 0 {
			continue
		}
		remedy := "this tool did not make it, so change it where it is kept, as in Git"
		if drain.cluster.ownDrains[drain.Name] {
			remedy = "run this again without -n"
		}
		p.warn("Drain %s in %s still drains %s for %s: %s", drain.Name, drain.cluster.Name, p.Group, FirstFew(covered), remedy)
	}
	latched := p.Hosts.Where(func(host Host) bool { return host.group(p.Group).Latched }).Names()
	if len(latched) > 0 {
		p.warn("a latch keeps %s out of %s until `kubectl activegroups promote %[1]s HOST`", p.Group, FirstFew(latched))
	}
}

func (p *Plan) liftDrains(ctx context.Context, c *Cluster) error {
	for _, drain := range p.drainsToLift(c) {
		err := retryConflicts(func() error { return p.liftDrain(ctx, c, drain.Name) })
		if err != nil && !kube.HasCode(err, http.StatusNotFound) {
			return fmt.Errorf("lifting Drain %s: %w", drain.Name, err)
		}
	}
	return nil
}

// liftDrain edits the Drain that the cluster has now, so that someone else's exception is not lost.
func (p *Plan) liftDrain(ctx context.Context, c *Cluster, name string) error {
	path := object.Drains.Path(kube.Key{Name: name})
	data, err := c.API.Do(ctx, kube.Request{Path: path})
	if err != nil {
		return err
	}
	var stored v1alpha1.Drain
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	current, err := object.Drains.Decode(data)
	if err != nil {
		return err
	}
	rest := p.lift.from(current)
	if rest == nil {
		unchanged := &metav1.Preconditions{ResourceVersion: &stored.ResourceVersion}
		return send(ctx, c, http.MethodDelete, path, metav1.DeleteOptions{Preconditions: unchanged})
	}
	stored.Spec = drainSpec(rest)
	return store(ctx, c, object.Drains.Collection, &stored)
}
