package findings

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

const db, web = "db.example.com.", "web.example.com."

var (
	team   = objecttest.Record("a", db).Key.Namespace
	aThenB = []object.Tier{{"a"}, {"b"}}
)

// fleet has two healthy hosts in the clusters a and b, which both read every kind.
type fleet struct{ modeltest.Server }

func newFleet() fleet {
	f := fleet{modeltest.NewServer()}
	for _, cluster := range []string{"a", "b"} {
		f.SetSite(cluster, db, object.Passing)
		f.SetSite(cluster, web, object.Passing)
	}
	return f
}

func (f fleet) putPolicyIn(cluster, name string, spec object.PolicySpec) {
	key := kube.Key{Namespace: team, Name: name}
	f.SetPolicy(cluster, key, &object.Policy{Key: key, Spec: spec})
}

func (f fleet) putPolicy(name string, spec object.PolicySpec) {
	f.putPolicyIn("a", name, spec)
	f.putPolicyIn("b", name, spec)
}

func (f fleet) result() *result.Result {
	latest := f.Update().Result
	for i := range latest.Clusters {
		latest.Clusters[i].Reads = []object.RuleKind{object.DrainsKind, object.PoliciesKind}
	}
	return latest
}

// statusOf returns that of the last cluster's copy.
func statusOf(latest *result.Result, name string) v1alpha1.FailoverPolicyStatus {
	p := latest.PolicyNamed(kube.Key{Namespace: team, Name: name})
	return Take(latest, time.Now()).PolicyStatus(p, p.Copies[len(p.Copies)-1].Object)
}

// assertTrue asserts that just these conditions are true, and that their messages hold some text.
func assertTrue(t *testing.T, want map[string]string, conditions []metav1.Condition) {
	t.Helper()
	for _, condition := range conditions {
		text, wanted := want[condition.Type]
		assert.Equal(t, wanted, condition.Status == metav1.ConditionTrue, "%+v", condition)
		assert.Contains(t, condition.Message, text)
	}
	for conditionType := range want {
		assert.NotNil(t, meta.FindStatusCondition(conditions, conditionType), conditionType)
	}
}

func TestAPolicysConditions(t *testing.T) {
	plain := object.PolicySpec{Hosts: object.Hosts{db}, Priority: aThenB}
	everything := object.PolicySpec{Hosts: object.Hosts{"*.example.com."}}
	for name, test := range map[string]struct {
		arrange func(fleet)
		want    map[string]string
	}{
		"all is well": {func(f fleet) { f.putPolicy("p", plain) }, map[string]string{"Ready": ""}},
		"no such host": {
			func(f fleet) { f.putPolicy("p", object.PolicySpec{Hosts: object.Hosts{"bd.example.com."}}) },
			map[string]string{"MatchesNothing": "namespace " + team},
		},
		"no such group": {
			func(f fleet) {
				f.putPolicy("p", object.PolicySpec{Hosts: plain.Hosts, Priority: []object.Tier{{"a_"}}})
			},
			map[string]string{"UnknownGroup": `"a_"; did you mean a?`},
		},
		"a closer policy takes one host": {
			func(f fleet) {
				f.putPolicy("p", everything)
				f.putPolicy("closer", plain)
			},
			map[string]string{"Ready": "", "Overridden": team + "/closer"},
		},
		"an older policy takes every host": {
			func(f fleet) {
				f.putPolicy("p", plain)
				f.putPolicy("older", plain)
			},
			map[string]string{"Overridden": team + "/older"},
		},
		"an annotation": {
			func(f fleet) {
				f.putPolicy("p", plain)
				f.SetSite("b", db, object.Passing, func(r *object.Record) { r.Priority = []object.Tier{{"b"}} })
			},
			map[string]string{"Ready": "", "Overridden": "activegroups/priority on DNSRecord " + objecttest.Record("b", db).Key.String() + " in b"},
		},
		"another cluster's copy is in force": {
			func(f fleet) {
				f.putPolicyIn("a", "p", plain)
				f.putPolicyIn("b", "p", everything)
			},
			map[string]string{"DiffersBetweenClusters": `different in b, where its priority is not set and not "a b"; the copy in a`},
		},
		"a cluster lacks it": {
			func(f fleet) { f.putPolicyIn("b", "p", plain) },
			map[string]string{"Ready": "", "DiffersBetweenClusters": "is missing in a; the copy in b is in force"},
		},
		"latched": {
			func(f fleet) {
				f.putPolicy("p", object.PolicySpec{Hosts: plain.Hosts, Priority: aThenB, Failback: v1alpha1.FailbackManual, Failover: v1alpha1.FailoverAutomatic})
				f.Update()
				f.SetSite("a", db, object.Failing)
			},
			map[string]string{"Ready": "", "Latched": ": a, for db.example.com"},
		},
		"manual with no priority": {
			func(f fleet) {
				f.putPolicy("p", object.PolicySpec{Hosts: plain.Hosts, Failback: v1alpha1.FailbackManual})
			},
			map[string]string{"NotObeyed": "nothing sets a priority for db.example.com"},
		},
		"hosts that cannot go together": {
			func(f fleet) {
				f.SetSite("a", "a.example.net.", object.Passing)
				f.SetSite("b", "b.example.net.", object.Passing)
				f.putPolicy("p", object.PolicySpec{Hosts: object.Hosts{"*.example.net."}, Together: true, Priority: aThenB})
			},
			map[string]string{"NotObeyed": "not served by the same groups"},
		},
		"refused": {
			func(f fleet) {
				key := kube.Key{Namespace: team, Name: "p"}
				f.SetPolicy("a", key, &object.Policy{Key: key, Refusal: "spec.hosts: it is empty"})
			},
			nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet()
			test.arrange(f)
			conditions := statusOf(f.result(), "p").Conditions
			require.NotEmpty(t, conditions)
			assertTrue(t, test.want, conditions)
		})
	}
}

func TestAClusterThatCannotShowAPolicyDoesNotLackIt(t *testing.T) {
	for _, change := range []func(*result.Cluster){
		func(c *result.Cluster) { c.Reads = nil },
		func(c *result.Cluster) { c.InSight = false },
	} {
		f := newFleet()
		f.putPolicyIn("a", "p", object.PolicySpec{Hosts: object.Hosts{db}})
		latest := f.result()
		change(&latest.Clusters[1])
		assertTrue(t, map[string]string{"Ready": ""}, statusOf(latest, "p").Conditions)
	}
}

func TestAPolicyCountsEachHostOnceAndListsTheFirst(t *testing.T) {
	f := newFleet()
	f.SetSite("a", db, object.Failing)
	for i := range 100 {
		f.SetSite("a", fmt.Sprintf("h%d.example.com.", i), object.Passing)
	}
	f.putPolicy("p", object.PolicySpec{Hosts: object.Hosts{"*.com.", "*.example.com.", db}, Priority: aThenB})
	status := statusOf(f.result(), "p")

	assert.EqualValues(t, 102, status.Matched)
	assert.Equal(t, "varies by host", status.Serving)
	require.Len(t, status.Hosts, v1alpha1.MaxStatusHosts)
	assert.Equal(t, "db.example.com", status.Hosts[0].Name)
	assert.Equal(t, []string{"b"}, status.Hosts[0].Serving)
	assert.Regexp(t, "^a: probe a .*; b: healthy$", status.Hosts[0].Reason)
}

func TestADrainsStatus(t *testing.T) {
	now := time.Now()
	ready := map[string]string{"Ready": ""}
	for name, test := range map[string]struct {
		drain   object.Drain
		phase   v1alpha1.DrainPhase
		matched int32
		want    map[string]string
	}{
		"all hosts":     {object.Drain{Group: "a"}, v1alpha1.DrainActive, 3, map[string]string{"NotObeyed": "still serves alone.example.com,"}},
		"its own hosts": {object.Drain{Group: "b"}, v1alpha1.DrainActive, 2, ready},
		"an exception": {
			object.Drain{Group: "a", Hosts: object.Hosts{"*.example.com.", db}, Except: object.Hosts{"alone.example.com."}},
			v1alpha1.DrainActive, 2, ready,
		},
		"not yet":  {object.Drain{Group: "a", From: now.Add(time.Hour)}, v1alpha1.DrainPending, 3, ready},
		"finished": {object.Drain{Group: "a", Until: now.Add(-time.Hour)}, v1alpha1.DrainEnded, 3, ready},
		"a slip":   {object.Drain{Group: "b_"}, v1alpha1.DrainActive, 0, map[string]string{"UnknownGroup": "did you mean b?", "MatchesNothing": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet()
			f.SetSite("a", "alone.example.com.", object.Passing)
			f.SetDrain("a", kube.Key{}, &test.drain)
			f.SetDrain("b", kube.Key{}, &test.drain)
			status := Take(f.result(), time.Now()).DrainStatus(&test.drain)
			assert.Equal(t, test.phase, status.Phase)
			assert.Equal(t, test.matched, status.Matched)
			assertTrue(t, test.want, status.Conditions)
		})
	}
}

func TestADrainThatDiffersOrIsMissingSaysWhere(t *testing.T) {
	f := newFleet()
	own := &object.Drain{Name: "d", Group: "a"}
	f.SetDrain("a", kube.Key{Name: "d"}, own)
	want := map[string]string{"Ready": "", "DiffersBetweenClusters": "missing in b"}
	assertTrue(t, want, Take(f.result(), time.Now()).DrainStatus(own).Conditions)

	f.SetDrain("b", kube.Key{Name: "d"}, &object.Drain{Name: "d", Group: "a", Hosts: object.Hosts{db}})
	want["DiffersBetweenClusters"] = "different in b"
	assertTrue(t, want, Take(f.result(), time.Now()).DrainStatus(own).Conditions)
}

// BenchmarkAllPolicies has a policy for every fifth host, and each of them also matches all hosts.
func BenchmarkAllPolicies(b *testing.B) {
	for _, hosts := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			f := newFleet()
			for i := range hosts {
				host := fmt.Sprintf("h%d.example.com.", i)
				f.SetSite("a", host, object.Passing)
				f.SetSite("b", host, object.Passing)
				if i%5 == 0 {
					f.putPolicy(host, object.PolicySpec{Hosts: object.Hosts{"*.example.com.", host}, Priority: aThenB})
				}
			}
			latest := f.result()
			for b.Loop() {
				survey := Take(latest, time.Now())
				for p := range latest.Policies() {
					survey.PolicyStatus(p, p.Object)
				}
			}
		})
	}
}
