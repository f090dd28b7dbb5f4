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
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/model"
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

// WhyNoDrainObject says why a drain of some hosts cannot be stored as a Drain in every cluster. It is empty if it can.
func (f *Fleet) WhyNoDrainObject(ctx context.Context, hosts []Host) []string {
	var reasons []string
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
		reasons = append(reasons, "a Drain of "+dnsutil.Display(hosts[i].Name)+" could cover hosts in other namespaces")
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
func (d Drain) object(f *Fleet, decided *Decided, hosts []Host) (*object.Drain, error) {
	drain := &object.Drain{Group: d.Group, Until: d.Until, Reason: d.Reason, By: d.By}
	if d.coversEveryHost(f) {
		drain.Except = d.Except
	} else {
		drain.Hosts = entriesFor(hosts)
		if others := d.alsoMatched(decided, hosts); len(others) > 0 {
			return nil, refusal("in a Drain, a wildcard host stands for every host below it; name %s too", FirstFew(others))
		}
	}
	drain.Name = drainName(drain)
	return drain, nil
}

func entriesFor(hosts []Host) object.Hosts {
	var entries object.Hosts
	for _, host := range hosts {
		entries = append(entries, host.Name)
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// alsoMatched names the group's other hosts that these hosts' names would match as patterns.
func (d Drain) alsoMatched(decided *Decided, hosts []Host) []string {
	entries := entriesFor(hosts)
	scopes := scopesOf(hosts)
	return displayNames(selectHosts(decided.AllHosts(), func(host Host) bool {
		return d.hasGroup(host) && entries.Match(host.Name) && !scopes[host.Scope()]
	}))
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// drainName depends only on the group and the hosts, so that running a command again replaces its Drain.
func drainName(drain *object.Drain) string {
	readable := strings.Trim(notInNames.ReplaceAllString("drain-"+strings.ToLower(drain.Group), "-"), "-")
	digest := sha256.Sum256([]byte(drain.Group + " " + strings.Join(drain.Hosts, " ")))
	return fmt.Sprintf("%s-%x", readable, digest[:4])
}

func addDrain(f *Fleet, m *model.Model, drain *object.Drain) {
	for _, c := range f.Reachable() {
		m.SetDrain(c.Name, kube.Key{Name: drain.Name}, drain)
	}
}

// ObjectName returns the name of the Drain that the plan writes, or "".
func (p *Plan) ObjectName() string {
	if p.object == nil {
		return ""
	}
	return p.object.Name
}

func (c *Cluster) drainsOf(group string) []*object.Drain {
	return slices.DeleteFunc(slices.Clone(c.Drains.Objects), func(drain *object.Drain) bool { return drain.Group != group })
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
