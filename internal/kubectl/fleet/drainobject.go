package fleet

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/roles"
	"example.com/coredns-activegroups/internal/object"
)

// The label on the Drains that the command line makes. It changes no others, because a GitOps tool would put them back.
const (
	managedByLabel = "app.kubernetes.io/managed-by"
	managedBy      = "kubectl-activegroups"
)

func isOwn(labels map[string]string) bool { return labels[managedByLabel] == managedBy }

// WhyNoDrainObject says why a drain of some hosts cannot be a Drain that every name server obeys. It is empty if it can.
func (f *Fleet) WhyNoDrainObject(ctx context.Context, heard Heard, hosts Hosts) []string {
	var reasons []string
	for _, view := range heard.fullViews() {
		for _, c := range view.Report.Clusters {
			if c.Name == view.Report.Cluster && c.Answers() && !slices.Contains(c.Reads, object.DrainsKind) {
				reasons = append(reasons, "the name server in "+c.Name+" cannot read Drains")
			}
		}
	}
	if !heard.HasView() && len(f.Settings.Namespaces) > 0 {
		reasons = append(reasons, "the name servers watch only some namespaces, and no view shows that they can read Drains")
	}
	for _, c := range f.Reachable() {
		switch {
		case !c.Drains.Installed:
			reasons = append(reasons, c.Name+" lacks the Drain CRD")
		case c.Drains.Forbidden:
			reasons = append(reasons, c.forbiddenOnDrains("list"))
		case c.isDenied(ctx, "create", object.Drains.Collection, ""):
			reasons = append(reasons, c.forbiddenOnDrains("create"))
		}
	}
	if i := slices.IndexFunc(hosts, isWildcard); i >= 0 && f.Namespace != "" {
		reasons = append(reasons, "a Drain of "+hosts[i].Name+" could cover hosts in other namespaces")
	}
	return reasons
}

func (c *Cluster) forbiddenOnDrains(verb string) string {
	return "in " + c.Name + " " + roles.Need{Verb: verb, Resource: object.Drains.Plural}.Refusal()
}

func isWildcard(host Host) bool { return object.BaseName(host.Name) != host.Name }

// coversEveryHost reports whether the change is for all hosts of all namespaces, later ones too.
func (d Drain) coversEveryHost(f *Fleet) bool { return d.All && f.Namespace == "" }

// object returns the Drain for some hosts.
func (d Drain) object(f *Fleet, all, hosts Hosts) (*object.Drain, error) {
	drain := &object.Drain{Group: d.Group, Until: d.Until, Reason: d.Reason, By: d.By}
	if d.coversEveryHost(f) {
		drain.Except = d.Except
	} else {
		drain.Hosts = entriesFor(hosts)
		if others := d.alsoMatched(all, hosts); len(others) > 0 {
			return nil, refusal("in a Drain, a wildcard host stands for every host below it; name %s too", FirstFew(others))
		}
	}
	drain.Name = drainName(drain)
	if d.IsDrill {
		drain.Name = drillPrefix + strings.TrimPrefix(drain.Name, "drain")
	}
	return drain, nil
}

func entriesFor(hosts Hosts) object.Hosts {
	var entries object.Hosts
	for _, host := range hosts {
		entries = append(entries, host.canonical())
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// alsoMatched names the group's other hosts that these hosts' names would match as patterns.
func (d Drain) alsoMatched(all, hosts Hosts) []string {
	entries := entriesFor(hosts)
	scopes := hosts.scopes()
	return all.Where(func(host Host) bool {
		return d.hasGroup(host) && entries.Match(host.canonical()) && !scopes[host.Scope]
	}).Names()
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// drainName depends only on the group and the hosts, so that running a command again replaces its Drain.
func drainName(drain *object.Drain) string {
	readable := strings.Trim(notInNames.ReplaceAllString("drain-"+strings.ToLower(drain.Group), "-"), "-")
	digest := sha256.Sum256([]byte(drain.Group + " " + strings.Join(drain.Hosts, " ")))
	return fmt.Sprintf("%s-%x", readable, digest[:4])
}

// ObjectName returns the name of the Drain that the plan writes, or "".
func (p *Plan) ObjectName() string {
	if p.object == nil {
		return ""
	}
	return p.object.Name
}

// Withdraw deletes the plan's Drain from every cluster. It also tries those whose write failed, because that may have arrived.
func (p *Plan) Withdraw(ctx context.Context, f *Fleet) error {
	failures := make([]error, len(f.Clusters))
	var wg sync.WaitGroup
	for i, c := range f.Clusters {
		wg.Go(func() {
			err := send(ctx, c, http.MethodDelete, object.Drains.Path(kube.Key{Name: p.object.Name}), metav1.DeleteOptions{})
			if err != nil && !kube.HasCode(err, http.StatusNotFound) {
				failures[i] = fmt.Errorf("cluster %s: %w", c.Name, err)
			}
		})
	}
	wg.Wait()
	return errors.Join(failures...)
}

func (c *Cluster) drainsOf(group string) []*object.Drain {
	return slices.DeleteFunc(slices.Clone(c.Drains.Objects), func(drain *object.Drain) bool { return !strings.EqualFold(drain.Group, group) })
}

func (c *Cluster) writeDrain(ctx context.Context, drain *object.Drain) error {
	err := retryConflicts(func() error {
		stored, err := kube.Get[v1alpha1.Drain](ctx, c.API, object.Drains.Path(kube.Key{Name: drain.Name}))
		switch {
		case kube.HasCode(err, http.StatusNotFound):
			stored.TypeMeta = metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.DrainKind}
			stored.ObjectMeta = metav1.ObjectMeta{Name: drain.Name, Labels: map[string]string{managedByLabel: managedBy}}
		case err != nil:
			return err
		case !isOwn(stored.Labels):
			return errors.New("it exists, and this tool did not make it")
		}
		stored.Spec = drainSpec(drain)
		return store(ctx, c, object.Drains.Collection, &stored)
	})
	if err != nil {
		return fmt.Errorf("writing Drain %s: %w", drain.Name, err)
	}
	return nil
}

func drainSpec(drain *object.Drain) v1alpha1.DrainSpec {
	return v1alpha1.DrainSpec{
		Group:  drain.Group,
		Hosts:  displayed(drain.Hosts),
		Except: displayed(drain.Except),
		From:   optionalTime(drain.From),
		Until:  optionalTime(drain.Until),
		Reason: drain.Reason,
		By:     drain.By,
	}
}

func displayed(names []string) []string {
	var shown []string
	for _, name := range names {
		shown = append(shown, dnsutil.Display(name))
	}
	return shown
}

func optionalTime(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t}
}

// noteReleased warns that running a drain again with more exceptions gives those back to the group.
func (p *Plan) noteReleased(f *Fleet) {
	if p.object == nil {
		return
	}
	p.released = p.all.Where(func(host Host) bool {
		covered := func(old *object.Drain) bool { return old.Name == p.object.Name && old.Covers(host.canonical()) }
		wasCovered := func(c *Cluster) bool { return slices.ContainsFunc(c.Drains.Objects, covered) }
		return p.hasGroup(host) && !p.object.Covers(host.canonical()) && slices.ContainsFunc(f.Clusters, wasCovered)
	})
	if len(p.released) > 0 {
		p.warn("this replaces Drain %s, so %s may serve %s again", p.object.Name, p.Group, FirstFew(p.released.Names()))
	}
}
