package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/objective"
)

// FailoverTime is how long clients can be sent to a failed application.
type FailoverTime struct {
	Host string `json:"host"`
	// Seconds is the sum of the next three.
	Seconds float64 `json:"seconds"`
	// ProbeSeconds is the time to a verdict, from a probe or a direct check.
	ProbeSeconds float64 `json:"probeSeconds"`
	FallSeconds  float64 `json:"fallSeconds"`
	// TTLSeconds is how long a cached answer can outlast the verdict.
	TTLSeconds float64 `json:"ttlSeconds"`
	// Unbounded says why some failure of the host may never be noticed. The times are then those of its probes alone.
	Unbounded string `json:"unbounded,omitempty"`
}

// Objective is `within`, and what the name servers derive from it.
type Objective struct {
	WithinSeconds     float64 `json:"withinSeconds"`
	IntervalSeconds   float64 `json:"intervalSeconds"`
	ReplyLimitSeconds float64 `json:"replyLimitSeconds"`
	Failures          int     `json:"failures"`
	MaxTTLSeconds     uint32  `json:"maxTTLSeconds"`
}

// checkVerdicts finds the name servers that should publish verdicts, and do not.
func (c *checker) checkVerdicts() {
	settings := c.Fleet.Settings
	if !settings.Writes {
		return
	}
	for _, cluster := range c.Fleet.Reachable() {
		switch {
		case cluster.VerdictsErr != nil:
			c.skip("no-verdicts: %s: %v", cluster.Name, cluster.VerdictsErr)
		case cluster.Server.Settings != nil && len(cluster.Verdicts) == 0:
			c.add(Finding{
				Check:   "no-verdicts",
				Cluster: cluster.Name,
				Problem: "No name server here publishes verdicts, so each has to check every host itself, and they may disagree",
				Fix:     "See that the name servers run and have this release's roles. Their log says why they do not publish.",
			})
		}
	}
}

// checkObjective works out the worst case, and finds the hosts that miss `within`.
func (c *checker) checkObjective() {
	rules := c.Fleet.Settings.Policy
	latest := &result.Result{Decisions: c.Decisions, Policy: rules}
	for _, cluster := range c.Fleet.Reachable() {
		latest.Clusters = append(latest.Clusters, result.Cluster{Name: cluster.Name, CheckSpeeds: cluster.CheckSpeeds()})
	}

	var missing []string
	var first objective.Miss
	for i, host := range c.Hosts {
		// The answers' TTL stands for max_ttl, which is in another stanza.
		serving := objective.Serving{Steered: c.Fleet.Settings.Steer, MaxTTL: c.servedTTL(i)}
		worst := objective.Of(latest, host.Host, serving)
		hostRules := latest.RulesFor(host.Host)
		if why := worst.Misses(hostRules); why != "" {
			missing = append(missing, dnsutil.Display(host.Name))
			first = cmp.Or(first, objective.Miss{Why: why, Within: hostRules.Objective().Within})
		}
		c.keepWorst(failoverTime(host.Host, worst, hostRules, serving))
	}
	if len(missing) > 0 {
		c.add(Finding{
			Check:   "objective-missed",
			Problem: fmt.Sprintf("`within %s` is not met for %s. For the first, %s", first.Within, fleet.FirstFew(missing), first.Why),
			Fix:     "Mend the cause, or state a longer objective.",
		})
	}
	derived := rules.Objective()
	c.Objective = &Objective{
		WithinSeconds:     derived.Within.Seconds(),
		IntervalSeconds:   derived.Interval.Seconds(),
		ReplyLimitSeconds: derived.ReplyLimit.Seconds(),
		Failures:          derived.Failures,
		MaxTTLSeconds:     derived.MaxTTL,
	}
}

// servedTTL returns the longest TTL that a name server gave for one of the hosts, or 0.
func (c *checker) servedTTL(host int) uint32 {
	var ttl uint32
	if host < len(c.Answers) {
		for _, answer := range c.Answers[host] {
			ttl = max(ttl, answer.TTL)
		}
	}
	return ttl
}

// keepWorst prefers a host with no bound to any that has one. candidate may be nil.
func (c *checker) keepWorst(candidate *FailoverTime) {
	worst := c.WorstCase
	switch {
	case candidate == nil:
	case worst == nil:
		c.WorstCase = candidate
	case (candidate.Unbounded == "") != (worst.Unbounded == ""):
		if candidate.Unbounded != "" {
			c.WorstCase = candidate
		}
	case candidate.Seconds > worst.Seconds:
		c.WorstCase = candidate
	}
}

// failoverTime returns nil for a host that nothing checks.
func failoverTime(host *result.Host, worst objective.WorstCase, rules policy.Policy, serving objective.Serving) *FailoverTime {
	if worst.Unbounded != "" {
		if !slices.ContainsFunc(host.Sites, func(site result.Site) bool { return site.Checked }) {
			return nil
		}
		unbounded := worst.Unbounded
		worst = objective.OfProbes(host, rules, serving)
		worst.Unbounded = unbounded
	}
	inSeconds := func(d time.Duration) float64 { return d.Round(10 * time.Millisecond).Seconds() }
	return &FailoverTime{
		Host:         dnsutil.Display(host.Name),
		Seconds:      inSeconds(worst.Total()),
		ProbeSeconds: inSeconds(worst.Detection),
		FallSeconds:  inSeconds(worst.Fall),
		TTLSeconds:   inSeconds(worst.Cached),
		Unbounded:    worst.Unbounded,
	}
}
