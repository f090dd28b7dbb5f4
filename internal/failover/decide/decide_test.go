package decide

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

var epoch = time.Unix(1e9, 0)

// seen returns a checked site with a probe for each letter: t, f, or ? for no verdict.
func seen(group, verdicts string, changes ...func(*health.Observation)) health.Observation {
	o := health.Observation{Cluster: group, Host: "echo.", Group: group, Checked: true, InSight: true}
	for i, letter := range verdicts {
		probe := &object.Probe{Key: kube.Key{Name: strconv.Itoa(i)}, Request: object.ProbeRequest{Address: "192.0.2." + strconv.Itoa(i+1)}}
		switch letter {
		case 't':
			probe.Verdict = object.Passing
		case 'f':
			probe.Verdict, probe.Failure = object.Failing, "returned 503"
		}
		o.Readings = append(o.Readings, health.Read(probe, health.Testimony{}, health.Memory{}, policy.Policy{}, epoch))
	}
	for _, change := range changes {
		change(&o)
	}
	return o
}

func unchecked(o *health.Observation) { o.Checked, o.Host = false, "*.echo." }
func lost(o *health.Observation)      { o.InSight = false }
func gone(o *health.Observation)      { o.InSight, o.Gone = false, true }

func shaky(o *health.Observation) {
	for i := range o.Readings {
		o.Readings[i].Shaky = true
	}
}

func published(groups ...string) func(*health.Observation) {
	return func(o *health.Observation) { o.OperatorSet = groups }
}
func drains(groups ...string) func(*health.Observation) {
	return func(o *health.Observation) { o.Drain = groups }
}
func ranks(tiers ...object.Tier) func(*health.Observation) {
	return func(o *health.Observation) { o.Priority = tiers }
}

func TestActiveSet(t *testing.T) {
	type sites = []health.Observation
	for name, tc := range map[string]struct {
		sites    sites
		rules    policy.Policy
		previous []string
		want     string
		ignored  bool
	}{
		"healthy groups, sorted":           {sites: sites{seen("c", "t"), seen("b", "f"), seen("a", "t")}, want: "a&&c"},
		"one healthy site is enough":       {sites: sites{seen("a", "f"), seen("a", "t"), seen("b", "t")}, want: "a&&b"},
		"an unchecked site counts alone":   {sites: sites{seen("a", "", unchecked), seen("b", "t")}, want: "a&&b"},
		"but not beside a checked one":     {sites: sites{seen("a", "", unchecked), seen("a", "f"), seen("b", "t")}, want: "b"},
		"a gone site":                      {sites: sites{seen("a", "t", gone), seen("b", "t")}, want: "b"},
		"drain":                            {sites: sites{seen("a", "t"), seen("b", "t")}, rules: policy.Policy{Drain: []string{"a"}}, want: "b"},
		"drain by another's annotation":    {sites: sites{seen("a", "t"), seen("b", "t", drains("a"))}, want: "b"},
		"a lost cluster drains itself":     {sites: sites{seen("a", "t", lost, drains("a")), seen("b", "t")}, want: "b"},
		"a lost cluster drains no other":   {sites: sites{seen("a", "t", lost, drains("b")), seen("b", "t")}, want: "a&&b"},
		"all drained":                      {sites: sites{seen("a", "t", drains("a", "b")), seen("b", "t")}, want: "a&&b", ignored: true},
		"the last healthy group, drained":  {sites: sites{seen("a", "t", drains("a")), seen("b", "f")}, want: "a", ignored: true},
		"first tier":                       {sites: sites{seen("a", "t"), seen("b", "t"), seen("c", "t")}, rules: policy.Policy{Priority: []object.Tier{{"b", "c"}, {"a"}}}, want: "b&&c"},
		"unlisted groups come last":        {sites: sites{seen("a", "t"), seen("b", "f"), seen("c", "t")}, rules: policy.Policy{Priority: []object.Tier{{"b"}}}, want: "a&&c"},
		"a drained primary":                {sites: sites{seen("a", "t"), seen("b", "t")}, rules: policy.Policy{Priority: []object.Tier{{"a"}}, Drain: []string{"a"}}, want: "b"},
		"the annotation beats the option":  {sites: sites{seen("a", "t"), seen("b", "t", ranks(object.Tier{"b"}))}, rules: policy.Policy{Priority: []object.Tier{{"a"}}}, want: "b"},
		"the first cluster's annotation":   {sites: sites{seen("b", "t", ranks(object.Tier{"a"})), seen("a", "t", ranks(object.Tier{"b"}))}, want: "b"},
		"a lost cluster's stands":          {sites: sites{seen("a", "t", lost, ranks(object.Tier{"a"})), seen("b", "t")}, want: "a"},
		"unless one in sight has one":      {sites: sites{seen("a", "t", lost, ranks(object.Tier{"a"})), seen("b", "t", ranks(object.Tier{"b"}))}, want: "b"},
		"none healthy: an address passes":  {sites: sites{seen("a", "f", published("a")), seen("b", "tf")}, want: "b"},
		"none healthy: the operators' set": {sites: sites{seen("b", "f", published("a")), seen("a", "f", published("b", "x"))}, want: "b"},
		"none healthy: our own set first":  {sites: sites{seen("b", "f", published("b")), seen("a", "f", published("b"))}, previous: []string{"a"}, want: "a"},
		"none healthy: not a lost one's":   {sites: sites{seen("a", "t", gone, published("a")), seen("b", "f", published("b"))}, want: "b"},
		"none healthy: the previous set":   {sites: sites{seen("a", "f", published("x")), seen("b", "f")}, previous: []string{"b"}, want: "b"},
		"none healthy: every group":        {sites: sites{seen("a", "?"), seen("b", "?")}, previous: []string{"x"}, want: "a&&b"},
		"a shaky place is waited for":      {sites: sites{seen("a", "f"), seen("b", "t", shaky)}, rules: policy.Policy{Priority: []object.Tier{{"a"}}}, previous: []string{"a"}, want: "a"},
		"but not by a drain":               {sites: sites{seen("a", "t", drains("a")), seen("b", "t", shaky)}, previous: []string{"a"}, want: "b"},
		"a new host obeys drain":           {sites: sites{seen("a", "?"), seen("b", "?")}, rules: policy.Policy{Drain: []string{"a"}}, want: "b"},
	} {
		t.Run(name, func(t *testing.T) {
			var judged []*health.Site
			for _, o := range tc.sites {
				judged = append(judged, health.Judge(o, tc.rules, false))
			}
			decision := decideOne(judged, tc.rules, &Decision{Active: tc.previous}, epoch)
			assert.Equal(t, tc.want, strings.Join(decision.Active, "&&"))
			assert.Equal(t, tc.ignored, decision.DrainIgnored)
			for _, group := range decision.Groups {
				assert.NotEmpty(t, group.Reason)
			}
		})
	}
}

func TestAGroupHasItsReasonAndItsTime(t *testing.T) {
	choose := func(a, b string, previous *Decision, now time.Time) *Decision {
		return decideOne([]*health.Site{health.Judge(seen("a", a), policy.Policy{}, false), health.Judge(seen("b", b), policy.Policy{}, false)}, policy.Policy{}, previous, now)
	}
	before := choose("t", "t", nil, epoch)
	later := epoch.Add(time.Minute)
	after := choose("t", "f", before, later)
	require.Equal(t, []Group{
		{Name: "a", State: Active, Reason: "probe 192.0.2.1 passes", Since: epoch, InSight: true},
		{Name: "b", State: Unhealthy, Reason: "probe 192.0.2.1 returned 503", Since: later, Onset: &health.Onset{FirstFailure: epoch}, InSight: true},
	}, after.Groups)
}

func TestAFirstLatchOnALaterTierWaitsForTheEarlierOnes(t *testing.T) {
	rules := policy.Policy{}.With(&object.PolicySpec{Priority: []object.Tier{{"a"}, {"b"}}, Failback: v1alpha1.FailbackManual})
	voteOn := func(group string) *Vote {
		return decideOne([]*health.Site{health.Judge(seen(group, "t"), rules, false)}, rules, nil, epoch).Vote
	}
	assert.Zero(t, voteOn("a").Wait)
	assert.Equal(t, []string{"b"}, voteOn("b").Wish.Serving)
	assert.Equal(t, rules.Objective().Settling(), voteOn("b").Wait)
}

func TestAMoveWaitsForAShakyPlaceOnlySoLong(t *testing.T) {
	rules := policy.Policy{Priority: []object.Tier{{"a"}, {"b"}}}
	sites := []*health.Site{health.Judge(seen("a", "f"), rules, false), health.Judge(seen("b", "t", shaky), rules, false)}
	waitEnds := epoch.Add(rules.LongestWait())
	decision := &Decision{Active: []string{"a"}}
	for _, now := range []time.Time{epoch, waitEnds.Add(-1)} {
		decision = decideOne(sites, rules, decision, now)
		assert.Equal(t, []string{"a"}, decision.Active)
		assert.Equal(t, waitEnds, decision.WaitEnds)
	}
	assert.Equal(t, []string{"b"}, decideOne(sites, rules, decision, waitEnds).Active)
}

// decideOne decides one scope that has no stored latch.
func decideOne(sites []*health.Site, rules policy.Policy, previous *Decision, now time.Time) *Decision {
	return Unit{Scopes: []Scope{{Sites: sites, Previous: previous}}, Rules: rules}.Decide(now)[0]
}
