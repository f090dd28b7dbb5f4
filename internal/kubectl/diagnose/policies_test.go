package diagnose

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
	"example.com/coredns-activegroups/internal/object"
)

// loadWith reads two healthy clusters, after prepare has added to each.
func loadWith(t *testing.T, prepare func(name string, server *fleettest.API)) *fleet.Fleet {
	var clusters []*fleet.Cluster
	for i, name := range []string{"east", "west"} {
		server := fleettest.NewAPI(t)
		server.ServeSite(name, fmt.Sprintf("127.0.%d.80", i+1), true)
		prepare(name, server)
		clusters = append(clusters, server.Cluster(t, name))
	}
	return fleettest.Load(t, clusters...)
}

func TestALatchThatWaits(t *testing.T) {
	f := loadWith(t, func(_ string, server *fleettest.API) {
		server.ServeList(object.Policies.Collection, "", fleettest.ManualPolicy)
		server.ServeList(object.Drains.Collection, "")
		server.ServeList(object.Latches.Collection, fleet.ServerName, fleettest.LatchInWest(fleettest.Host, 2))
	})
	assert.Equal(t, "Group east is latched for shop.example.com", onlyFinding(t, check(t, f), "latched").Problem)
}

// install serves the three kinds, with these policies.
func install(server *fleettest.API, policies ...string) {
	server.ServeList(object.Policies.Collection, "", policies...)
	server.ServeList(object.Drains.Collection, "")
	server.ServeList(object.Latches.Collection, fleet.ServerName)
}

func TestWhatEveryNameServerFindsIsShownOnce(t *testing.T) {
	f := loadWith(t, func(_ string, server *fleettest.API) {
		install(server, `{"metadata":{"namespace":"apps","name":"p"},"spec":{"hosts":["shpo.example.com"]}}`)
	})
	heard := fleettest.View(t, f)
	heard.Views = append(heard.Views, heard.Views...)
	assert.Contains(t, onlyFinding(t, checkHeard(t, f, heard), "unknown-host").Problem, "did you mean shop.example.com")
}

func TestAClusterThatLacksAPolicyOrItsKind(t *testing.T) {
	found := func(westHasKinds bool) (checks []string) {
		f := loadWith(t, func(name string, server *fleettest.API) {
			if name == "east" {
				install(server, fleettest.ManualPolicy)
			} else if westHasKinds {
				install(server)
			}
		})
		for _, finding := range check(t, f).Findings {
			checks = append(checks, finding.Check+" in "+finding.Cluster)
		}
		return checks
	}
	assert.Equal(t, []string{"policy-differs in west"}, found(true))
	assert.Contains(t, found(false), "unread-objects in west")
}
