package findings

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/internal/view/report"
)

const echo = "echo.k.example.com."

// slipFleet has the groups demo-01 in cluster a, and demo-02 in cluster b.
type slipFleet struct {
	modeltest.Server
	own policy.Policy
	// ofPeer is the priority that the name server in b publishes.
	ofPeer [][]object.Tier
}

func (f *slipFleet) annotate(cluster string, change func(*object.Record)) {
	group := map[string]string{"a": "demo-01", "b": "demo-02"}[cluster]
	f.SetSite(cluster, echo, object.Passing, func(r *object.Record) { r.Group = group }, change)
}

func (f *slipFleet) corefile(cluster string, rules policy.Policy) {
	if cluster == "a" {
		f.own = rules
	} else {
		f.ofPeer = append(f.ofPeer, rules.Priority)
	}
}

func (f *slipFleet) findings() []report.Finding {
	latest := f.Update().Result
	latest.Policy, latest.Clusters[1].Priorities = f.own, f.ofPeer
	return Take(latest, time.Now()).Findings()
}

func (f *slipFleet) policy(cluster, namespace string, spec object.PolicySpec) {
	key := kube.Key{Namespace: namespace, Name: "p"}
	f.SetPolicy(cluster, key, &object.Policy{Key: key, Spec: spec})
}

func tiers(groups ...string) []object.Tier {
	var all []object.Tier
	for _, group := range groups {
		all = append(all, object.Tier{group})
	}
	return all
}

func TestEachSlipIsNamedWithWhatWasMeant(t *testing.T) {
	team := objecttest.Record("a", echo).Key.Namespace
	hosts := object.Hosts{echo}
	for want, slip := range map[string]func(*slipFleet){
		"the Corefile's `priority` is refused, and what was in force stays: no cluster has the group \"demo-1\"; did you mean demo-01?": func(f *slipFleet) {
			f.corefile("a", policy.Policy{Priority: tiers("demo-1", "demo-02")})
		},
		"in the Corefile's `priority`, no cluster has the group \"demo-03\"": func(f *slipFleet) {
			f.corefile("a", policy.Policy{Priority: tiers("DEMO-02", "demo-03")})
		},
		`"b"; that is the name of a cluster, whose group is demo-02`: func(f *slipFleet) {
			f.corefile("a", policy.Policy{Drain: []string{"b"}})
		},
		"puts every group into one tier": func(f *slipFleet) {
			f.corefile("a", policy.Policy{Priority: []object.Tier{{"demo-01", "demo-02"}}})
		},
		`is "demo-02 demo-01", but that of a is "demo-01 demo-02"`: func(f *slipFleet) {
			f.corefile("a", policy.Policy{Priority: tiers("demo-01", "demo-02")})
			f.corefile("b", policy.Policy{Priority: tiers("demo-02", "demo-01")})
		},
		`"demo_01"; did you mean demo-01?`: func(f *slipFleet) {
			f.annotate("b", func(r *object.Record) { r.Drain = []string{"demo_01"} })
		},
		`is "demo-02", but another record's is in force for echo.k.example.com: "demo-01"`: func(f *slipFleet) {
			f.annotate("a", func(r *object.Record) { r.Priority = tiers("demo-01") })
			f.annotate("b", func(r *object.Record) { r.Priority = tiers("demo-02") })
		},
		`Drain d is refused, and what was in force stays: no cluster has the group "dmeo-01"; did you mean demo-01?`: func(f *slipFleet) {
			f.SetDrain("a", kube.Key{Name: "d"}, &object.Drain{Name: "d", Group: "dmeo-01"})
		},
		"ecoh.k.example.com matches no host; did you mean echo.k.example.com?": func(f *slipFleet) {
			f.policy("a", team, object.PolicySpec{Hosts: object.Hosts{"ecoh.k.example.com."}})
		},
		"matches no host of the policy's own namespace; it matches one in " + team: func(f *slipFleet) {
			f.policy("a", "default", object.PolicySpec{Hosts: object.Hosts{"*.k.example.com."}})
		},
		`different in b, where its priority is "demo-02" and not "demo-01"`: func(f *slipFleet) {
			f.policy("a", team, object.PolicySpec{Hosts: hosts, Priority: tiers("demo-01")})
			f.policy("b", team, object.PolicySpec{Hosts: hosts, Priority: tiers("demo-02")})
		},
		"is different in b; the copy in a is in force": func(f *slipFleet) {
			f.policy("a", team, object.PolicySpec{Hosts: hosts})
			f.policy("b", team, object.PolicySpec{Hosts: hosts, Together: true})
		},
		"has manual failback, but nothing sets a priority": func(f *slipFleet) {
			f.policy("a", team, object.PolicySpec{Hosts: hosts, Failback: v1alpha1.FailbackManual})
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := &slipFleet{Server: modeltest.NewServer()}
			f.annotate("a", func(*object.Record) {})
			f.annotate("b", func(*object.Record) {})
			require.Empty(t, f.findings())

			slip(f)
			found := f.findings()
			require.Len(t, found, 1)
			assert.Contains(t, found[0].Problem, want)
			assert.NotEmpty(t, found[0].Fix)
		})
	}
}
