package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

const echo = "echo.k.example.com."

// The host has the reference settings: a probe every 30 s, a threshold of 2 and a TTL of 60 s.
func atHome(spacing float64) object.Spacings {
	return object.Spacings{Home: object.TeamSpacings{Others: spacing}}
}

func TestWorstCases(t *testing.T) {
	const ms = time.Millisecond
	checked := func(within, fall time.Duration) policy.Policy {
		return policy.Policy{Verify: policy.VerifyAlways, Within: within * time.Second, Fall: fall * time.Second}
	}
	slowToAct := func(within time.Duration) []object.CheckSpeed {
		return []object.CheckSpeed{{Within: within, Spacings: object.Spacings{ActingSeconds: 3}}}
	}
	steered := Serving{Steered: true}
	for name, tc := range map[string]struct {
		rules   policy.Policy
		serving Serving
		speeds  []object.CheckSpeed
		total   time.Duration
		misses  string
	}{
		"the default":                      {rules: checked(0, 0), serving: steered, total: 21950 * ms},
		"max_ttl":                          {rules: checked(0, 0), serving: Serving{true, 3}, total: 21950 * ms},
		"within 5s":                        {rules: checked(5, 0), serving: steered, total: 5000 * ms},
		"within 10s":                       {rules: checked(10, 0), serving: steered, total: 8050 * ms},
		"a fall that fits":                 {rules: checked(10, 5), serving: steered, total: 10000 * ms},
		"a fall that does not":             {rules: checked(10, 6), serving: steered, total: 11000 * ms, misses: "`fall` takes 6s"},
		"a little over budget":             {rules: checked(10, 0), serving: steered, speeds: []object.CheckSpeed{{Within: 10 * time.Second, Spacings: atHome(1.5)}}, total: 9550 * ms},
		"far over budget":                  {rules: checked(10, 0), serving: steered, speeds: []object.CheckSpeed{{Within: 10 * time.Second, Spacings: atHome(2)}}, total: 11100 * ms, misses: "2.0 times less often"},
		"hosts that take long to act on":   {rules: checked(10, 0), serving: steered, speeds: slowToAct(10 * time.Second), total: 11050 * ms, misses: "short of CPU"},
		"the same, where a hang is slower": {rules: checked(0, 0), serving: steered, speeds: slowToAct(0), total: 21950 * ms},
		"a server without within":          {rules: checked(10, 0), serving: steered, speeds: []object.CheckSpeed{{}}, total: 21950 * ms, misses: "another `within`"},
		"no zone follows":                  {rules: checked(10, 0), misses: "wait for the operator"},
		"only the probes, by choice":       {rules: policy.Policy{Verify: policy.VerifyOff}, serving: steered},
		"only the probes, a hang":          {rules: policy.Policy{Verify: policy.VerifyLost, Within: 10 * time.Second}, serving: steered, misses: "hangs"},
	} {
		m := model.New(model.Config{LocalCluster: "a", Policy: tc.rules})
		m.AddCluster("a")
		m.SetSight("a", model.InSight, true)
		modeltest.Server{Model: m}.SetSite("a", echo, object.Passing)
		decisions, _ := m.Decide(time.Unix(1e9, 0))
		latest := &result.Result{Decisions: decisions, Policy: tc.rules, Clusters: []result.Cluster{{Name: "a", CheckSpeeds: tc.speeds}}}

		assert.Equal(t, tc.total, BoundOf(latest, latest.Host(echo), tc.serving).Total(), name)
		missed := Missed(latest, func(string) Serving { return tc.serving })
		if tc.misses == "" {
			assert.Empty(t, missed, name)
		} else if assert.Len(t, missed, 1, name) {
			assert.Contains(t, missed[0].Why, tc.misses, name)
		}
	}
}

// The Corefile has no `within`.
func TestAPolicysObjective(t *testing.T) {
	const within = 10 * time.Second
	for name, tc := range map[string]struct {
		speed  object.CheckSpeed
		fall   v1alpha1.Duration
		total  time.Duration
		misses string
	}{
		"our own checks":                {speed: object.CheckSpeed{Own: true}, total: 8050 * time.Millisecond},
		"another server":                {speed: object.CheckSpeed{Within: time.Minute}, total: 8050 * time.Millisecond},
		"with its fall":                 {speed: object.CheckSpeed{}, fall: "5s", total: within},
		"a server with too many checks": {speed: object.CheckSpeed{Spacings: atHome(3)}, total: 14200 * time.Millisecond, misses: "too many checks"},
	} {
		s := modeltest.NewServerWith(policy.Policy{Verify: policy.VerifyAlways})
		s.Govern("fast", object.PolicySpec{Hosts: object.Hosts{echo}, Within: "10s", Fall: tc.fall})
		s.SetSite("a", echo, object.Passing)
		latest := s.Update().Result
		latest.Policy = policy.Policy{Verify: policy.VerifyAlways}
		latest.Clusters[0].CheckSpeeds = []object.CheckSpeed{tc.speed}

		assert.Equal(t, tc.total, BoundOf(latest, latest.Host(echo), Serving{Steered: true}).Total(), name)
		missed := Missed(latest, func(string) Serving { return Serving{Steered: true} })
		if tc.misses == "" {
			assert.Empty(t, missed, name)
		} else if assert.Len(t, missed, 1, name) {
			assert.Contains(t, missed[0].Why, tc.misses, name)
			assert.Equal(t, within, missed[0].Within, name)
		}
	}
}

func TestTheWorstCaseCoversAClusterThatFreezesWithItsNameServers(t *testing.T) {
	rules := policy.Policy{Verify: policy.VerifyAlways, Within: 10 * time.Second}
	s := modeltest.NewServerWith(rules)
	s.SetSite("b", echo, object.Passing)
	latest := s.Update().Result
	latest.Policy = rules
	team := latest.Host(echo).Sites[0].Readings[0].Probe.Key.Namespace
	boundWith := func(takeover map[string]float64) Bound {
		latest.Clusters[0].CheckSpeeds = []object.CheckSpeed{{Own: true, Spacings: object.Spacings{Takeover: object.NewTeamSpacings(takeover, 0)}}}
		latest.Clusters[1].CheckSpeeds = []object.CheckSpeed{{Within: rules.Within}}
		return BoundOf(latest, latest.Host(echo), Serving{Steered: true})
	}
	assert.Equal(t, 8050*time.Millisecond, boundWith(map[string]float64{"another": 9}).Total())
	assert.Equal(t, 9600*time.Millisecond, boundWith(map[string]float64{team: 1}).Total())
	assert.Contains(t, boundWith(map[string]float64{team: 2}).Misses(rules), "for another cluster to take over")
}
