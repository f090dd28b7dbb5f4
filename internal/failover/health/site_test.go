package health

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

func siteWith(require object.Require, levels ...Level) *Site {
	seen := Observation{Checked: true, InSight: true}
	for i, level := range levels {
		probe := &object.Probe{Request: object.ProbeRequest{Address: fmt.Sprint("192.0.2.", i)}}
		seen.Readings = append(seen.Readings, Reading{Probe: probe, Row: &Row{Level: level}, Level: level})
	}
	return Judge(seen, policy.Policy{Require: require}, false)
}

func TestASiteIsAsGoodAsRequireAllows(t *testing.T) {
	for _, c := range []struct {
		require object.Require
		levels  []Level
		want    Level
	}{
		{object.RequireMost, []Level{Up, Up, Up, Unreachable}, Up},
		{object.RequireMost, []Level{Up, Up, Failing, Unreachable}, Partial},
		{object.RequireMost, []Level{Up, Failing}, Partial},
		{object.RequireMost, []Level{Up, Returning}, Returning},
		{object.RequireMost, []Level{Up, Unknown}, Up},
		{object.RequireMost, []Level{Unreachable, Impaired, Failing}, Impaired},
		{object.RequireMost, []Level{Unknown}, Unknown},
		{object.RequireAll, []Level{Up, Up, Up, Unreachable}, Partial},
		{object.RequireAny, []Level{Up, Failing, Unreachable}, Up},
	} {
		assert.Equal(t, c.want, siteWith(c.require, c.levels...).Level, "%s of %v", c.require, c.levels)
	}
}

func TestASiteThatHasJustFailedIsNotReturning(t *testing.T) {
	returning := siteWith(object.RequireAny, Failing, Returning)
	assert.Equal(t, Returning, returning.Level)
	assert.Equal(t, Partial, Judge(returning.Observation, policy.Policy{Require: object.RequireAny}, true).Level)
}

func TestHowLongAnAddressTakesToLeave(t *testing.T) {
	slowProbe := object.Probe{Verdict: object.Failing, Interval: 30 * time.Second, FailureThreshold: 2}
	quickProbe := object.Probe{Verdict: object.Failing, Interval: 500 * time.Millisecond, FailureThreshold: 1}
	within := 10 * time.Second
	for name, c := range map[string]struct {
		probe object.Probe
		home  object.Opinion
		rules policy.Policy
		want  time.Duration
	}{
		"a false probe acts at once":          {quickProbe, object.Passes, policy.Policy{}, 0},
		"or after fall":                       {quickProbe, object.Passes, policy.Policy{Fall: time.Minute}, time.Minute},
		"a check waits for the margin":        {object.Probe{Verdict: object.Passing}, object.Fails, policy.Policy{}, policy.Margin},
		"a latch waits for the other's check": {quickProbe, object.Passes, policy.Policy{Within: within}.With(&object.PolicySpec{Failback: v1alpha1.FailbackManual}), 1550 * time.Millisecond},
		"which a slow probe has outlasted":    {slowProbe, object.Passes, policy.Policy{Within: within}.With(&object.PolicySpec{Failback: v1alpha1.FailbackManual}), 0},
	} {
		start := time.Unix(1e9, 0)
		said := Testimony{Home: object.Finding{Opinion: c.home}}
		reading := Read(&c.probe, said, Memory{IsIn: true}, c.rules, start)
		if c.want > 0 {
			reading = Read(&c.probe, said, reading.Memory, c.rules, start.Add(c.want-1))
			assert.Equal(t, Up, reading.Level, name)
			assert.True(t, reading.Shaky, name)
		}
		assert.Equal(t, Failing, Read(&c.probe, said, reading.Memory, c.rules, start.Add(c.want)).Level, name)
	}
}

func TestHowManyAddressesEachRequireNeeds(t *testing.T) {
	// The fewest that are enough of one, two, three, four and five addresses.
	for rule, fewest := range map[object.Require][]int{
		object.RequireAll:  {1, 2, 3, 4, 5},
		object.RequireMost: {1, 2, 2, 3, 3},
		"":                 {1, 2, 2, 3, 3},
		object.RequireAny:  {1, 1, 1, 1, 1},
	} {
		for i, needed := range fewest {
			for up := range i + 2 {
				assert.Equal(t, up >= needed, meets(rule, up, i+1), "require %q, %d of %d", rule, up, i+1)
			}
		}
	}
}
