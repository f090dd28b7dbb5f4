package diagnose

import (
	"cmp"
	"math"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/report"
)

// FailoverTime is how long clients can be sent to a failed application.
type FailoverTime struct {
	Host string `json:"host"`
	// Seconds is the sum of the next three.
	Seconds float64 `json:"seconds"`
	// ProbeSeconds is the time to a verdict, from a probe or a direct check, and for any vote on it.
	ProbeSeconds float64 `json:"probeSeconds"`
	FallSeconds  float64 `json:"fallSeconds"`
	// TTLSeconds is how long a cached answer can outlast the verdict.
	TTLSeconds float64 `json:"ttlSeconds"`
	// FlooredSeconds is Seconds behind a cache that keeps every answer for at least 5 s.
	FlooredSeconds float64 `json:"flooredSeconds,omitempty"`
	// Unbounded says why some failure of the host may never be noticed. The times are then those of its probes alone.
	Unbounded string `json:"unbounded,omitempty"`
}

// HostLosses is what one host comes through without a person.
type HostLosses struct {
	Host string `json:"host"`
	report.Losses
}

func (c *checker) addLosses() {
	for _, host := range c.Hosts {
		if host.Losses != nil {
			c.Losses = append(c.Losses, HostLosses{host.Name, *host.Losses})
		}
	}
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
		case cluster.Server.Settings != nil && !cluster.HasVerdicts:
			c.add(Finding{
				Check:   "no-verdicts",
				Cluster: cluster.Name,
				Problem: "No name server here publishes verdicts, so each has to check every host itself, and they may disagree",
				Fix:     "See that the name servers run and have this release's roles. Their log says why they do not publish.",
			})
		}
	}
}

// addWorstCase adds the worst that the name servers report, and the objective that the Corefile gives.
func (c *checker) addWorstCase() {
	for _, host := range c.Hosts {
		c.keepWorst(failoverTime(host))
	}
	derived := c.Fleet.Settings.Policy.Objective()
	c.Objective = &Objective{
		WithinSeconds:     derived.Within.Seconds(),
		IntervalSeconds:   derived.Interval.Seconds(),
		ReplyLimitSeconds: derived.ReplyLimit.Seconds(),
		Failures:          derived.Failures,
		MaxTTLSeconds:     derived.MaxTTL,
	}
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

func waitsForPerson(worst *report.WorstCase) string {
	if worst.NeedsPerson == "" {
		return ""
	}
	return worst.NeedsPerson + " waits for a person"
}

// failoverTime returns nil without a view, and for a host that nothing checks.
func failoverTime(host fleet.Host) *FailoverTime {
	worst := host.WorstCase
	if worst == nil || worst.VerdictSeconds == 0 {
		return nil
	}
	rounded := func(seconds float64) float64 { return math.Round(100*seconds) / 100 }
	return &FailoverTime{
		Host:           host.Name,
		Seconds:        rounded(worst.VerdictSeconds + worst.FallSeconds + worst.CachedSeconds),
		ProbeSeconds:   rounded(worst.VerdictSeconds),
		FallSeconds:    rounded(worst.FallSeconds),
		TTLSeconds:     rounded(worst.CachedSeconds),
		FlooredSeconds: rounded(worst.FlooredSeconds),
		Unbounded:      cmp.Or(worst.Unbounded, waitsForPerson(worst)),
	}
}
