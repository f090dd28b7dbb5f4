package fleettest

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/quorum"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/views"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/internal/view/findings"
	"example.com/coredns-activegroups/internal/view/report"
)

// View returns what a name server with the fleet's settings would say of the fleet's objects. It goes by the probes, and has `rise 0s`.
func View(t *testing.T, f *fleet.Fleet) fleet.Heard {
	rules := f.Settings.Policy
	rules.HasRise = true
	latest := &result.Result{LocalCluster: f.Clusters[0].Name, Policy: rules, Ready: true}
	m := model.New(model.Config{LocalCluster: latest.LocalCluster, Policy: rules, Ballots: quorum.New("", false)})
	for _, c := range f.Reachable() {
		addCluster(m, c)
		latest.Clusters = append(latest.Clusters, result.Cluster{
			Name: c.Name, InSight: true, Client: objecttest.NewCluster(), Reads: []object.RuleKind{object.DrainsKind, object.PoliciesKind},
		})
	}
	latest.Decisions, _ = m.Decide(time.Now())
	describer := report.Describer{
		Result:   latest,
		Steers:   true,
		Serving:  func(string) report.Serving { return report.Serving{Steered: true} },
		Findings: findings.Take(latest, time.Now()).Findings(),
	}

	// The command line gets only what the JSON carries.
	data, err := json.Marshal(describer.Report(time.Now(), ""))
	require.NoError(t, err)
	view := views.View{Server: latest.LocalCluster}
	require.NoError(t, json.Unmarshal(data, &view.Report))
	return fleet.Heard{Views: []views.View{view}}
}

func addCluster(m *model.Model, c *fleet.Cluster) {
	m.AddCluster(c.Name)
	m.SetSight(c.Name, model.InSight, true)
	for _, record := range c.Records {
		m.SetRecord(c.Name, record.Key, record.Record)
	}
	for _, probe := range c.Probes {
		m.SetProbe(c.Name, probe.Key, probe)
	}
	for _, p := range c.Policies.Objects {
		m.SetPolicy(c.Name, p.Key, p)
	}
	for _, drain := range c.Drains.Objects {
		m.SetDrain(c.Name, kube.Key{Name: drain.Name}, drain)
	}
	for _, latch := range c.Latches.Objects {
		m.SetLatch(c.Name, latch.Key, latch)
	}
}

// Hosts returns the hosts of View.
func Hosts(t *testing.T, f *fleet.Fleet) fleet.Hosts { return f.Hosts(View(t, f)) }

// TXT returns what is heard of name servers that give no view, and have these sets for some hosts.
func TXT(hosts []string, sets ...string) fleet.Heard {
	heard := fleet.Heard{TXT: map[string][]fleet.Answer{}}
	for _, host := range hosts {
		for _, set := range sets {
			heard.TXT[host+"."] = append(heard.TXT[host+"."], fleet.Answer{Server: "ns", TXT: "version=1;groups=" + set})
		}
	}
	return heard
}
