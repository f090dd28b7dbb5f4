package fleet_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// eastFirst returns two clusters with a priority.
func eastFirst(t *testing.T, eastPasses, westPasses bool) *fleet.Fleet {
	f := fleettest.Load(t,
		fleettest.ClusterWithSite(t, "east", "127.0.1.80", eastPasses),
		fleettest.ClusterWithSite(t, "west", "127.0.2.80", westPasses))
	f.Settings.Policy.Priority = []object.Tier{{"east"}, {"west"}}
	return f
}

func TestGuardsGoByTheNameServersAndTakeTheCautiousSide(t *testing.T) {
	// A name server's checks may find a site failed whatever its probe says.
	view := func(eastPasses, westPasses bool) fleet.Heard {
		return fleettest.View(t, eastFirst(t, eastPasses, westPasses))
	}
	txt := func(sets ...string) fleet.Heard { return fleettest.TXT([]string{shop}, sets...) }
	falling := view(true, true)
	falling.Views[0].Report.Hosts[0].Inputs.Sites[0].Falling = true
	disagreeing := fleet.Heard{Views: slices.Concat(view(true, true).Views, view(false, true).Views)}

	for name, test := range map[string]struct {
		eastProbe       bool
		heard           fleet.Heard
		active, refused []string
	}{
		"all is well":                     {true, view(true, true), []string{"east"}, nil},
		"the primary hangs":               {true, view(false, true), []string{"west"}, []string{"west"}},
		"the standby hangs":               {true, view(true, false), []string{"east"}, []string{"east"}},
		"both hang":                       {true, view(false, false), []string{"east"}, []string{"east"}},
		"fall":                            {false, falling, []string{"east"}, []string{"west"}},
		"a probe that the checks outvote": {false, view(true, true), []string{"east"}, nil},
		"views that disagree":             {true, disagreeing, []string{"east"}, []string{"west"}},

		"the TXT names both":             {true, txt("east&&west"), []string{"east", "west"}, nil},
		"the TXT shows no standby":       {true, txt("east"), []string{"east"}, []string{"east"}},
		"the TXT names a false probe":    {false, txt("east&&west"), []string{"east", "west"}, []string{"west"}},
		"TXTs that disagree":             {true, txt("east", "west"), []string{"east", "west"}, []string{"east", "west"}},
		"no name server gives even that": {true, txt(), []string{}, []string{"east", "west"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := eastFirst(t, test.eastProbe, true)
			hosts := f.Hosts(test.heard)
			assert.Equal(t, test.active, hosts[0].Active)

			var refused []string
			for _, group := range []string{"east", "west"} {
				p, err := fleet.Drain{Group: group, Drained: true}.Plan(f, hosts, hosts)
				if err == nil {
					assert.Equal(t, test.active, p.Effects[0].Before)
					assert.NotContains(t, p.Effects[0].After, group)
					continue
				}
				require.ErrorContains(t, err, "last healthy group")
				refused = append(refused, group)
				p, err = fleet.Drain{Group: group, Drained: true, Force: true}.Plan(f, hosts, hosts)
				require.NoError(t, err)
				assert.Contains(t, p.Warnings[0], "last healthy group")
			}
			assert.Equal(t, test.refused, refused)
		})
	}
}

func TestAPreviewMovesToTheStandby(t *testing.T) {
	p, err := plan(t, eastFirst(t, true, true), "east")
	require.NoError(t, err)
	assert.Equal(t, []fleet.Effect{{
		Host: shop, Before: []string{"east"}, After: []string{"west"}, Going: []string{"127.0.1.80"}, Coming: []string{"127.0.2.80"}, Basis: fleet.FromView,
	}}, p.Effects)
}

func TestWithoutAViewNothingIsConcluded(t *testing.T) {
	states := func(f *fleet.Fleet, sets ...string) (states []decide.State) {
		for _, group := range f.Hosts(fleettest.TXT([]string{db, shop}, sets...))[0].Groups {
			states = append(states, group.State)
		}
		return states
	}
	assert.Equal(t, []decide.State{decide.Active, report.Unlisted}, states(eastFirst(t, true, true), "east"))
	assert.Equal(t, []decide.State{decide.Unhealthy, decide.Active}, states(eastFirst(t, false, true), "west"))
	assert.Equal(t, []decide.State{decide.LastResort, report.Unlisted}, states(eastFirst(t, false, true), "east"))
	assert.Equal(t, []decide.State{report.Unknown, decide.Unhealthy}, states(eastFirst(t, true, false)))
	assert.Equal(t, []decide.State{decide.Latched, decide.Active}, states(latchedPair(t, true).load(t), "west"))
}

func TestWithoutAViewAPromotionNeedsForce(t *testing.T) {
	f := latchedPair(t, true).load(t)
	hosts := f.Hosts(fleettest.TXT([]string{db, shop}, "west"))
	_, err := fleet.Promote{Group: "east"}.Plan(f, hosts, hosts[0])
	require.ErrorContains(t, err, "east is not known to be healthy")

	promotion, err := fleet.Promote{Group: "east", Force: true}.Plan(f, hosts, hosts[0])
	require.NoError(t, err)
	assert.True(t, promotion.Forced)
	assert.EqualValues(t, 2_000_000, promotion.Counter)
	assert.Equal(t, []string{db, shop}, promotion.Hosts.Names(), "the policy that the latches name has `together`")

	assert.Empty(t, promotion.Out)

	_, err = fleet.Promote{Group: "west"}.Plan(f, hosts, hosts[0])
	require.ErrorContains(t, err, "there is no view")
	hosts[0].Priority = []object.Tier{{"west"}, {"east"}}
	promotion, err = fleet.Promote{Group: "west", Force: true}.Plan(f, hosts, hosts[0])
	require.NoError(t, err)
	assert.Equal(t, []string{"east"}, promotion.Out, "a priority that the servers may not follow lets no old primary in")

	for _, c := range f.Clusters {
		c.Policies.Objects = nil
	}
	hosts = f.Hosts(fleettest.TXT([]string{db, shop}, "west"))
	_, err = fleet.Promote{Group: "west", Force: true}.Plan(f, hosts, hosts[0])
	assert.ErrorContains(t, err, "needs a latch and its policy's priority")
}

func TestWithoutAViewAnUndrainSaysThatItCannotTell(t *testing.T) {
	f := eastFirst(t, true, true)
	hosts := f.Hosts(fleettest.TXT([]string{shop}, "west"))
	p, err := fleet.Drain{Group: "east"}.Plan(f, hosts, hosts)
	require.NoError(t, err)
	assert.Contains(t, p.Warnings[0], "it is not known whether east will serve")
}
