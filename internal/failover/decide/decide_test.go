package decide

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

var epoch = time.Unix(1e9, 0)

// seen returns a checked site with a probe for each letter: t, f, or ? for no verdict.
func seen(group, verdicts string, changes ...func(*Observation)) Observation {
	o := Observation{Cluster: group, Host: "echo.", Group: group, Checked: true, InSight: true}
	for i, letter := range verdicts {
		r := Reading{Probe: kube.Key{Name: strconv.Itoa(i)}, Address: "192.0.2." + strconv.Itoa(i+1)}
		switch letter {
		case 't':
			r.Verdict = api.Passing
		case 'f':
			r.Verdict, r.Failure = api.Failing, "returned 503"
		}
		o.Readings = append(o.Readings, r)
	}
	for _, change := range changes {
		change(&o)
	}
	return o
}

func unchecked(o *Observation) { o.Checked, o.Host = false, "*.echo." }
func lost(o *Observation)      { o.InSight = false }
func gone(o *Observation)      { o.InSight, o.Gone = false, true }

func published(groups ...string) func(*Observation) {
	return func(o *Observation) { o.Published = groups }
}
func drains(groups ...string) func(*Observation) { return func(o *Observation) { o.Drain = groups } }
func ranks(tiers ...Tier) func(*Observation)     { return func(o *Observation) { o.Priority = tiers } }

func TestSiteHealth(t *testing.T) {
	for _, tc := range []struct {
		verdicts string
		all, any bool
	}{
		{"t", true, true}, {"f", false, false}, {"tf", false, true}, {"t?", true, true},
		{"f?", false, false}, {"?", false, false}, {"", false, false},
	} {
		assert.Equal(t, tc.all, Judge(seen("a", tc.verdicts), Policy{Require: RequireAll}, nil, false, epoch).Healthy, "all %q", tc.verdicts)
		assert.Equal(t, tc.any, Judge(seen("a", tc.verdicts), Policy{Require: RequireAny}, nil, false, epoch).Healthy, "any %q", tc.verdicts)
	}
}

func TestASiteWithNoVerdictStaysAsItWas(t *testing.T) {
	healthy := Judge(seen("a", "t"), Policy{}, nil, false, epoch)
	assert.True(t, Judge(seen("a", ""), Policy{}, healthy, false, epoch).Healthy)
	failed := Judge(seen("a", "f"), Policy{}, healthy, false, epoch)
	assert.Equal(t, "probe 192.0.2.1 returned 503", failed.Reason)
	assert.False(t, Judge(seen("a", "?"), Policy{}, failed, false, epoch).Healthy)
}

func TestFallAndRise(t *testing.T) {
	policy := Policy{Fall: 3 * time.Second, Rise: 10 * time.Second}
	var site *Site
	for _, step := range []struct {
		second  int
		verdict string
		healthy bool
		recheck int
	}{
		{0, "t", true, 0}, // serving already
		{1, "f", true, 4},
		{2, "t", true, 0},
		{3, "f", true, 6},
		{5, "f", true, 6},
		{6, "f", false, 0},
		{7, "t", false, 17},
		{16, "f", false, 0},
		{17, "t", false, 27},
		{27, "t", true, 0},
	} {
		site = Judge(seen("a", step.verdict), policy, site, true, epoch.Add(time.Duration(step.second)*time.Second))
		assert.Equal(t, step.healthy, site.Healthy, "second %d", step.second)
		if step.recheck == 0 {
			assert.Zero(t, site.Recheck, "second %d", step.second)
		} else {
			assert.Equal(t, epoch.Add(time.Duration(step.recheck)*time.Second), site.Recheck, "second %d", step.second)
		}
	}

	assert.False(t, Judge(seen("a", "t"), policy, nil, false, epoch).Healthy, "a group that is not serving waits for rise")
	assert.False(t, Judge(seen("a", "f"), policy, nil, true, epoch).Healthy, "a restart does not revive a failed site")
	wasGone := Judge(seen("a", "t", gone), policy, site, true, epoch)
	assert.False(t, Judge(seen("a", "t"), policy, wasGone, false, epoch.Add(time.Hour)).Healthy, "a site that was gone waits for rise")
}

func TestActiveSet(t *testing.T) {
	type sites = []Observation
	for name, tc := range map[string]struct {
		sites    sites
		policy   Policy
		previous []string
		want     string
		ignored  bool
	}{
		"healthy groups, sorted":           {sites: sites{seen("c", "t"), seen("b", "f"), seen("a", "t")}, want: "a&&c"},
		"one healthy site is enough":       {sites: sites{seen("a", "f"), seen("a", "t"), seen("b", "t")}, want: "a&&b"},
		"an unchecked site counts alone":   {sites: sites{seen("a", "", unchecked), seen("b", "t")}, want: "a&&b"},
		"but not beside a checked one":     {sites: sites{seen("a", "", unchecked), seen("a", "f"), seen("b", "t")}, want: "b"},
		"a gone site":                      {sites: sites{seen("a", "t", gone), seen("b", "t")}, want: "b"},
		"drain":                            {sites: sites{seen("a", "t"), seen("b", "t")}, policy: Policy{Drain: []string{"a"}}, want: "b"},
		"drain by another's annotation":    {sites: sites{seen("a", "t"), seen("b", "t", drains("a"))}, want: "b"},
		"a lost cluster drains itself":     {sites: sites{seen("a", "t", lost, drains("a")), seen("b", "t")}, want: "b"},
		"a lost cluster drains no other":   {sites: sites{seen("a", "t", lost, drains("b")), seen("b", "t")}, want: "a&&b"},
		"all drained":                      {sites: sites{seen("a", "t", drains("a", "b")), seen("b", "t")}, want: "a&&b", ignored: true},
		"the last healthy group, drained":  {sites: sites{seen("a", "t", drains("a")), seen("b", "f")}, want: "a", ignored: true},
		"first tier":                       {sites: sites{seen("a", "t"), seen("b", "t"), seen("c", "t")}, policy: Policy{Priority: []Tier{{"b", "c"}, {"a"}}}, want: "b&&c"},
		"unlisted groups come last":        {sites: sites{seen("a", "t"), seen("b", "f"), seen("c", "t")}, policy: Policy{Priority: []Tier{{"b"}}}, want: "a&&c"},
		"a drained primary":                {sites: sites{seen("a", "t"), seen("b", "t")}, policy: Policy{Priority: []Tier{{"a"}}, Drain: []string{"a"}}, want: "b"},
		"the annotation beats the option":  {sites: sites{seen("a", "t"), seen("b", "t", ranks(Tier{"b"}))}, policy: Policy{Priority: []Tier{{"a"}}}, want: "b"},
		"the first cluster's annotation":   {sites: sites{seen("b", "t", ranks(Tier{"a"})), seen("a", "t", ranks(Tier{"b"}))}, want: "b"},
		"not a lost cluster's":             {sites: sites{seen("a", "t", lost, ranks(Tier{"a"})), seen("b", "t")}, want: "a&&b"},
		"none healthy: an address passes":  {sites: sites{seen("a", "f", published("a")), seen("b", "tf")}, want: "b"},
		"none healthy: the operators' set": {sites: sites{seen("b", "f", published("a")), seen("a", "f", published("b", "x"))}, previous: []string{"a"}, want: "b"},
		"none healthy: not a lost one's":   {sites: sites{seen("a", "t", gone, published("a")), seen("b", "f", published("b"))}, want: "b"},
		"none healthy: the previous set":   {sites: sites{seen("a", "f", published("x")), seen("b", "f")}, previous: []string{"b"}, want: "b"},
		"none healthy: every group":        {sites: sites{seen("a", "?"), seen("b", "?")}, previous: []string{"x"}, want: "a&&b"},
		"a new host obeys drain":           {sites: sites{seen("a", "?"), seen("b", "?")}, policy: Policy{Drain: []string{"a"}}, want: "b"},
	} {
		t.Run(name, func(t *testing.T) {
			var judged []*Site
			for _, o := range tc.sites {
				judged = append(judged, Judge(o, tc.policy, nil, false, epoch))
			}
			decision := Choose(judged, tc.policy, &Decision{Active: tc.previous}, epoch)
			assert.Equal(t, "version=1;groups="+tc.want, decision.TXT())
			assert.Equal(t, tc.ignored, decision.DrainIgnored)
			for _, group := range decision.Groups {
				assert.NotEmpty(t, group.Reason)
			}
		})
	}
}

func TestSinceAndExplain(t *testing.T) {
	choose := func(a, b string, previous *Decision, now time.Time) *Decision {
		return Choose([]*Site{Judge(seen("a", a), Policy{}, nil, false, now), Judge(seen("b", b), Policy{}, nil, false, now)}, Policy{}, previous, now)
	}
	before := choose("t", "t", nil, epoch)
	later := epoch.Add(time.Minute)
	after := choose("t", "f", before, later)
	require.Equal(t, []Group{
		{"a", Active, "probe 192.0.2.1 passes", epoch, true},
		{"b", Unhealthy, "probe 192.0.2.1 returned 503", later, true},
	}, after.Groups)
	assert.Equal(t, "b: probe 192.0.2.1 returned 503", Explain(before, after))
}
