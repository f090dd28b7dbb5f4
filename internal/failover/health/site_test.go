package health

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube/api"
)

func siteWith(require policy.Require, levels ...Level) *Site {
	seen := Observation{Checked: true, InSight: true}
	for i, level := range levels {
		probe := &api.Probe{Request: api.ProbeRequest{Address: fmt.Sprint("192.0.2.", i)}}
		seen.Readings = append(seen.Readings, Reading{Probe: probe, Row: &Row{Level: level}, Level: level})
	}
	return Judge(seen, policy.Policy{Require: require}, false)
}

func TestASiteIsAsGoodAsRequireAllows(t *testing.T) {
	for _, c := range []struct {
		require policy.Require
		levels  []Level
		want    Level
	}{
		{policy.RequireMost, []Level{Up, Up, Up, Unreachable}, Up},
		{policy.RequireMost, []Level{Up, Up, Failing, Unreachable}, Partial},
		{policy.RequireMost, []Level{Up, Failing}, Partial},
		{policy.RequireMost, []Level{Up, Returning}, Returning},
		{policy.RequireMost, []Level{Up, Unknown}, Up},
		{policy.RequireMost, []Level{Unreachable, Impaired, Failing}, Impaired},
		{policy.RequireMost, []Level{Unknown}, Unknown},
		{policy.RequireAll, []Level{Up, Up, Up, Unreachable}, Partial},
		{policy.RequireAny, []Level{Up, Failing, Unreachable}, Up},
	} {
		assert.Equal(t, c.want, siteWith(c.require, c.levels...).Level, "%s of %v", c.require, c.levels)
	}
}

func TestASiteThatHasJustFailedIsNotReturning(t *testing.T) {
	returning := siteWith(policy.RequireAny, Failing, Returning)
	assert.Equal(t, Returning, returning.Level)
	assert.Equal(t, Partial, Judge(returning.Observation, policy.Policy{Require: policy.RequireAny}, true).Level)
}

func TestHowLongAnAddressTakesToLeave(t *testing.T) {
	slowProbe := api.Probe{Verdict: api.Failing, Interval: 30 * time.Second, FailureThreshold: 2}
	quickProbe := api.Probe{Verdict: api.Failing, Interval: 500 * time.Millisecond, FailureThreshold: 1}
	within := 10 * time.Second
	for name, c := range map[string]struct {
		probe api.Probe
		home  api.Opinion
		rules policy.Policy
		want  time.Duration
	}{
		"a false probe acts at once":          {quickProbe, api.Passes, policy.Policy{}, 0},
		"or after fall":                       {quickProbe, api.Passes, policy.Policy{Fall: time.Minute}, time.Minute},
		"a check waits for the margin":        {api.Probe{Verdict: api.Passing}, api.Fails, policy.Policy{}, policy.Margin},
		"a latch waits for the other's check": {quickProbe, api.Passes, policy.Policy{Within: within, Manual: true}, 1550 * time.Millisecond},
		"which a slow probe has outlasted":    {slowProbe, api.Passes, policy.Policy{Within: within, Manual: true}, 0},
	} {
		start := time.Unix(1e9, 0)
		said := Testimony{Home: api.Finding{Opinion: c.home}}
		reading := Read(&c.probe, said, Memory{IsIn: true}, c.rules, start)
		if c.want > 0 {
			reading = Read(&c.probe, said, reading.Memory, c.rules, start.Add(c.want-1))
			assert.Equal(t, Up, reading.Level, name)
			assert.True(t, reading.Shaky, name)
		}
		assert.Equal(t, Failing, Read(&c.probe, said, reading.Memory, c.rules, start.Add(c.want)).Level, name)
	}
}
