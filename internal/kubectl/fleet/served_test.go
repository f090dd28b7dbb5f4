package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
	"example.com/coredns-activegroups/internal/kubectl/views"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// eastFirst returns two clusters with a priority. The probe of west passes.
func eastFirst(t *testing.T, eastPasses bool) *fleet.Fleet {
	f := fleettest.Load(t,
		fleettest.ClusterWithSite(t, "east", "127.0.1.80", eastPasses),
		fleettest.ClusterWithSite(t, "west", "127.0.2.80", true))
	f.Settings.Policy.Priority = []object.Tier{{"east"}, {"west"}}
	return f
}

// heardViews has a view for each pair of states, of east and of west.
func heardViews(states ...[2]decide.State) fleet.Heard {
	var heard fleet.Heard
	for _, pair := range states {
		host := report.Host{Name: fleettest.Host, Scope: fleettest.Host}
		for i, name := range []string{"east", "west"} {
			host.Groups = append(host.Groups, report.Group{Name: name, State: pair[i], Reason: "its own reason"})
			if pair[i].Serves() {
				host.Active = append(host.Active, name)
			}
		}
		heard.Views = append(heard.Views, views.View{Server: "ns", Report: &report.Report{Hosts: []report.Host{host}}})
	}
	return heard
}

func heardTXT(sets ...string) fleet.Heard {
	var answers []fleet.Answer
	for _, set := range sets {
		answers = append(answers, fleet.Answer{Server: "ns", TXT: "version=1;groups=" + set})
	}
	return fleet.Heard{TXT: map[string][]fleet.Answer{fleettest.Host + ".": answers}}
}

func planWith(f *fleet.Fleet, heard fleet.Heard, group string) (*fleet.Plan, error) {
	decided := f.Adopt(heard)
	return fleet.Drain{Group: group, Drained: true}.Plan(f, decided, decided.AllHosts())
}

func TestGuardsGoByTheNameServersAndTakeTheCautiousSide(t *testing.T) {
	onEast := [2]decide.State{decide.Active, decide.Standby}
	onWest := [2]decide.State{decide.Unhealthy, decide.Active}
	for name, test := range map[string]struct {
		eastPasses bool
		heard      fleet.Heard
		active     []string
		refused    []string
	}{
		"all is well":              {true, heardViews(onEast), []string{"east"}, nil},
		"all is well by the TXT":   {true, heardTXT("east"), []string{"east"}, nil},
		"rise":                     {true, heardViews(onWest), []string{"west"}, []string{"west"}},
		"rise by the TXT":          {true, heardTXT("west"), []string{"west"}, []string{"west"}},
		"fall":                     {false, heardViews(onEast), []string{"east"}, []string{"west"}},
		"fall by the TXT":          {false, heardTXT("east"), []string{"east"}, []string{"east", "west"}},
		"views that disagree":      {true, heardViews(onEast, onWest), []string{"east"}, []string{"west"}},
		"TXTs that disagree":       {true, heardTXT("east", "west"), []string{"east", "west"}, []string{"west"}},
		"a standby that hangs":     {true, heardViews([2]decide.State{decide.Active, decide.Unhealthy}), []string{"east"}, []string{"east"}},
		"a drain that we miss":     {true, heardViews([2]decide.State{decide.Drained, decide.Active}), []string{"west"}, []string{"west"}},
		"an outage of checks only": {true, heardViews([2]decide.State{decide.LastResort, decide.Unhealthy}), []string{"east"}, []string{"east"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := eastFirst(t, test.eastPasses)
			assert.Equal(t, test.active, f.Adopt(test.heard).AllHosts()[0].Decision.Active)
			var refused []string
			for _, group := range []string{"east", "west"} {
				p, err := planWith(f, test.heard, group)
				if err != nil {
					require.ErrorContains(t, err, "last healthy group")
					refused = append(refused, group)
					continue
				}
				assert.Equal(t, test.active, p.Effects[0].Before)
				assert.NotContains(t, p.Effects[0].After, group)
			}
			assert.Equal(t, test.refused, refused)
		})
	}
}

func TestEveryTierThatTheTXTPassesOverIsInDoubt(t *testing.T) {
	f := fleettest.Load(t,
		fleettest.ClusterWithSite(t, "east", "127.0.1.80", true),
		fleettest.ClusterWithSite(t, "west", "127.0.2.80", true),
		fleettest.ClusterWithSite(t, "north", "127.0.3.80", true))
	f.Settings.Policy.Priority = []object.Tier{{"east"}, {"west"}, {"north"}}
	_, err := planWith(f, heardTXT("north"), "north")
	require.ErrorContains(t, err, "north is the last healthy group")
}

func TestAGroupThatIsStillRisingIsPromotedOnlyByForce(t *testing.T) {
	var clusters []*fleet.Cluster
	for name, address := range map[string]string{"east": "127.0.1.80", "west": "127.0.2.80"} {
		server := fleettest.NewAPI(t)
		server.ServeSite(name, address, true)
		server.ServeList(object.Policies.Collection, "", fleettest.ManualPolicy)
		server.ServeList(object.Latches.Collection, fleet.ServerName, fleettest.LatchInWest(fleettest.Host, 2))
		clusters = append(clusters, server.Cluster(t, name))
	}
	f := fleettest.Load(t, clusters...)
	promote := func(east decide.State, force bool) (*fleet.Promotion, error) {
		decided := f.Adopt(heardViews([2]decide.State{east, decide.Active}))
		return fleet.Promote{Group: "east", Force: force}.Plan(f, decided, decided.AllHosts()[0])
	}

	_, err := promote(decide.Unhealthy, false)
	require.ErrorContains(t, err, "east is not healthy for shop.example.com (its own reason)")
	promotion, err := promote(decide.Unhealthy, true)
	require.NoError(t, err)
	assert.True(t, promotion.Forced)
	promotion, err = promote(decide.Latched, false)
	require.NoError(t, err)
	assert.False(t, promotion.Forced)
}
