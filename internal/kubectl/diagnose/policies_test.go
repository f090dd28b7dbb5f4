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

func TestSlipsInCorefiles(t *testing.T) {
	findings := func(east, west string) Result {
		lines := map[string]string{"east": east, "west": west}
		f := loadWith(t, func(name string, server *fleettest.API) {
			corefile := fmt.Sprintf("example.com {\nactivegroups {\ncluster %s\nverify lost\n%s\n}\n}", name, lines[name])
			server.Reply("/api/v1/namespaces/kuadrant-coredns/configmaps/kuadrant-coredns",
				fmt.Sprintf(`{"data":{"Corefile":%q}}`, corefile))
		})
		for _, cluster := range f.Clusters {
			cluster.Verdicts["ns"] = &object.Verdicts{Speed: object.CheckSpeed{Spacing: 1}}
		}
		return check(t, f)
	}
	onlyFinding(t, findings("priority east west", "priority west east"), "priority-conflict")
	assert.Equal(t, "west", onlyFinding(t, findings("", "peers west=A,east=B"), "corefile-slip").Cluster)
	assert.Contains(t, onlyFinding(t, findings("drain West", ""), "unknown-group").Problem, "did you mean")
	assert.Empty(t, findings("drain {$DRAINED}", "").Findings, "only the pod knows a variable's value")
}

func TestAPolicyThatMatchesNothing(t *testing.T) {
	f := loadWith(t, func(_ string, server *fleettest.API) {
		server.ServeList(object.Policies.Collection, "", `{"metadata":{"namespace":"apps","name":"p"},"spec":{"hosts":["shpo.example.com"]}}`)
	})
	onlyFinding(t, check(t, f), "unknown-host")
	f.LeftOut = []string{"north"}
	assert.Empty(t, check(t, f).Findings, "the cluster that was not read may have the host")
}

func TestAPolicyThatOneClusterLacks(t *testing.T) {
	f := loadWith(t, func(name string, server *fleettest.API) {
		if name == "east" {
			server.ServeList(object.Policies.Collection, "", fleettest.ManualPolicy)
		}
	})
	assert.Equal(t, "west", onlyFinding(t, check(t, f), "policy-differs").Cluster)
}

func TestALatchThatWaits(t *testing.T) {
	f := loadWith(t, func(_ string, server *fleettest.API) {
		server.ServeList(object.Policies.Collection, "", fleettest.ManualPolicy)
		server.ServeList(object.Latches.Collection, fleet.ServerName, fleettest.LatchInWest(fleettest.Host, 2))
	})
	assert.Equal(t, "Group east is latched for shop.example.com", onlyFinding(t, check(t, f), "latched").Problem)
}

func TestAServerThatDoesNotReadWhatExists(t *testing.T) {
	f := loadWith(t, func(_ string, server *fleettest.API) {
		server.ServeList(object.Policies.Collection, "", fleettest.ManualPolicy)
	})
	decided := f.Decide()
	found := Run(t.Context(), Input{Fleet: f, Decisions: decided.Decisions, Hosts: decided.AllHosts(), Reads: []fleet.Reads{
		{Server: "old"},
		{Server: "namespaced", Kinds: []fleet.Kind{fleet.Latches, fleet.Policies}},
	}})
	assert.Contains(t, onlyFinding(t, found, "unread-objects").Problem, "old does not read the latches and policies")
}
