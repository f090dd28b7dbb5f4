package model

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

var demos = []string{"demo-01", "demo-02"}

func (s *server) setPriority(text string) {
	spec := manualPolicy().Spec
	spec.Priority, _ = object.ParsePriority(text)
	s.putPolicy(newPolicy("db", spec, echo), demos...)
}

func TestASlipInAPriorityMovesNothing(t *testing.T) {
	for _, typed := range []string{"Demo-01 demo-02", "“demo-01” demo-02", "demo-1 demo-02", "dmeo-01 demo-02", "demo-1 demo-2", "demo-03 demo-01 demo-02"} {
		s := healthyServer(demos, echo)
		s.setPriority("demo-01 demo-02")
		s.decide()
		s.setPriority(typed)
		assert.Equal(t, "demo-01", s.active(echo), typed)

		s.site("demo-01", echo, object.Failing)
		s.settle()
		assert.Equal(t, "demo-02", s.active(echo), "%s: a failure still does", typed)
		s.repair("demo-01", echo)
		assert.Equal(t, "demo-02", s.active(echo), "%s: and latches", typed)
	}
}

func TestWithNoGoodPriorityTrafficStaysWhereItIs(t *testing.T) {
	for want, published := range map[string][]string{"demo-02": {"demo-02"}, "demo-01 demo-02": demos, "demo-01": nil} {
		s := newServer(policy.Policy{Verify: policy.VerifyOff, Priority: []object.Tier{{"demo-1"}, {"demo-02"}}}, demos...)
		for _, cluster := range demos {
			source := record(cluster, echo, cluster)
			source.ActiveGroups = published
			s.put(cluster, source, probe(echo, cluster, object.Passing))
		}
		s.settle()
		assert.Equal(t, want, s.active(echo))
	}
}

func TestASlipInADrainMovesNothing(t *testing.T) {
	s := healthyServer(demos, echo)
	drain := func(group string) string {
		s.SetDrain("demo-01", kube.Key{Name: "d"}, &object.Drain{Name: "d", Group: group})
		s.settle()
		return s.active(echo)
	}
	s.decide()
	assert.Equal(t, "demo-01 demo-02", drain("demo-2"))
	assert.Equal(t, "demo-01", drain("DEMO-02"))
	assert.Equal(t, "demo-01", drain("demo-2"), "the last good one stands")
	assert.Equal(t, "demo-01 demo-02", drain("demo-03"))

	s.AddCluster("demo-03")
	s.SetSight("demo-03", InSight, true)
	s.site("demo-03", echo, object.Passing)
	assert.Equal(t, "demo-01 demo-02", s.active(echo), "a group can be drained before it has hosts")
}

func TestAGroupThatHasOnlyOtherHostsIsNoSlip(t *testing.T) {
	s := newServer(policy.Policy{Verify: policy.VerifyOff, Priority: []object.Tier{{"sitea"}, {"siteb"}}}, "sitea", "siteb", "sitec")
	s.site("sitea", shop, object.Passing)
	s.site("siteb", echo, object.Passing)
	s.site("sitec", echo, object.Passing)
	assert.Equal(t, "siteb", s.active(echo))
}
