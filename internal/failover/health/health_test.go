package health

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

var epoch = time.Unix(1e9, 0)

// seen returns a checked site with a probe for each letter: t, f, or ? for no verdict.
func seen(verdicts string, changes ...func(*Observation)) Observation {
	o := Observation{Cluster: "a", Host: "echo.", Group: "a", Checked: true, InSight: true}
	for i, letter := range verdicts {
		r := Reading{Probe: &api.Probe{Key: kube.Key{Name: strconv.Itoa(i)}, Request: api.ProbeRequest{Address: "192.0.2." + strconv.Itoa(i+1)}}}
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

func gone(o *Observation) { o.InSight, o.Gone = false, true }

func TestSiteHealth(t *testing.T) {
	for _, tc := range []struct {
		verdicts string
		all, any bool
	}{
		{"t", true, true}, {"f", false, false}, {"tf", false, true}, {"t?", true, true},
		{"f?", false, false}, {"?", false, false}, {"", false, false},
	} {
		assert.Equal(t, tc.all, Judge(seen(tc.verdicts), policy.Policy{Require: policy.RequireAll}, nil, false, epoch).Healthy, "all %q", tc.verdicts)
		assert.Equal(t, tc.any, Judge(seen(tc.verdicts), policy.Policy{Require: policy.RequireAny}, nil, false, epoch).Healthy, "any %q", tc.verdicts)
	}
}

func TestASiteWithNoVerdictStaysAsItWas(t *testing.T) {
	healthy := Judge(seen("t"), policy.Policy{}, nil, false, epoch)
	assert.True(t, Judge(seen(""), policy.Policy{}, healthy, false, epoch).Healthy)
	failed := Judge(seen("f"), policy.Policy{}, healthy, false, epoch)
	assert.Equal(t, "probe 192.0.2.1 returned 503", failed.Reason)
	assert.False(t, Judge(seen("?"), policy.Policy{}, failed, false, epoch).Healthy)
}

func TestFallAndRise(t *testing.T) {
	rules := policy.Policy{Fall: 3 * time.Second, Rise: 10 * time.Second}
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
		site = Judge(seen(step.verdict), rules, site, true, epoch.Add(time.Duration(step.second)*time.Second))
		assert.Equal(t, step.healthy, site.Healthy, "second %d", step.second)
		if step.recheck == 0 {
			assert.Zero(t, site.Recheck, "second %d", step.second)
		} else {
			assert.Equal(t, epoch.Add(time.Duration(step.recheck)*time.Second), site.Recheck, "second %d", step.second)
		}
	}

	assert.False(t, Judge(seen("t"), rules, nil, false, epoch).Healthy, "a group that is not serving waits for rise")
	assert.False(t, Judge(seen("f"), rules, nil, true, epoch).Healthy, "a restart does not revive a failed site")
	wasGone := Judge(seen("t", gone), rules, site, true, epoch)
	assert.False(t, Judge(seen("t"), rules, wasGone, false, epoch.Add(time.Hour)).Healthy, "a site that was gone waits for rise")
}
