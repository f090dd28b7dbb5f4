package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// Observation is what is known now about a site: one root host in one cluster.
type Observation struct {
	Cluster, Host, Group string
	// Checked is false for a wildcard host, and for one with no health check.
	Checked  bool
	Readings []Reading

	InSight bool
	// Gone is set when the cluster is out of sight and nothing vouches for the site.
	Gone bool

	// Published is the active set that the site's operator last read.
	Published []string
	// Drain and Priority are the annotations on the site's records.
	Drain    []string
	Priority []Tier
}

// Reading is the verdict on one probe's request.
type Reading struct {
	Probe   kube.Key
	Address string
	Verdict api.Verdict
	// Failure completes the sentence "probe 192.0.2.1 ...".
	Failure string
	// Direct is set when the verdict is from our own check rather than the probe.
	Direct bool
}

// Site is an observation and the judgement of it.
type Site struct {
	Observation
	Healthy bool
	Reason  string
	// Recheck is when `fall` or `rise` will change a count; zero if neither is running.
	Recheck time.Time

	// counts has an entry for each reading.
	counts []count
}

// count is what a reading counts as once `fall` and `rise` are applied.
type count struct {
	verdict api.Verdict
	// since is when the reading took its present value.
	since time.Time
}

// Judge decides whether a site is healthy. previous is nil for a new site.
// serving says that the site's group is taking traffic already, so that a first
// pass need not wait for `rise`.
func Judge(seen Observation, policy Policy, previous *Site, serving bool, now time.Time) *Site {
	site := &Site{Observation: seen, counts: make([]count, len(seen.Readings))}
	for i, reading := range seen.Readings {
		var due time.Time
		site.counts[i], due = recount(reading, policy, previous, serving, now)
		if seen.Gone {
			site.counts[i], due = count{api.Failing, now}, time.Time{}
		}
		if !due.IsZero() && (site.Recheck.IsZero() || due.Before(site.Recheck)) {
			site.Recheck = due
		}
	}
	site.Healthy, site.Reason = site.health(policy, previous != nil && previous.Healthy)
	return site
}

// recount returns a reading's count, and when it will change if the reading holds.
func recount(reading Reading, policy Policy, previous *Site, serving bool, now time.Time) (count, time.Time) {
	c := count{since: now}
	if previous != nil {
		if i := slices.IndexFunc(previous.Readings, func(r Reading) bool { return r.Probe == reading.Probe }); i >= 0 {
			c.verdict = previous.counts[i].verdict
			if previous.Readings[i].Verdict == reading.Verdict && !previous.Gone {
				c.since = previous.counts[i].since
			}
		}
	}

	var wait time.Duration
	switch {
	case reading.Verdict == api.Failing && c.verdict == api.Passing:
		wait = policy.Fall
	case reading.Verdict == api.Passing && c.verdict == api.Failing,
		reading.Verdict == api.Passing && c.verdict == api.Unknown && !serving:
		wait = policy.Rise
	}
	if due := c.since.Add(wait); now.Before(due) {
		if c.verdict == api.Unknown {
			c.verdict = api.Failing
		}
		return c, due
	}
	c.verdict = reading.Verdict
	return c, time.Time{}
}

func (s *Site) health(policy Policy, wasHealthy bool) (healthy bool, reason string) {
	if s.Gone {
		return false, fmt.Sprintf("cluster %s is out of sight", s.Cluster)
	}
	if !s.Checked {
		return true, "no health check"
	}
	passing := slices.IndexFunc(s.counts, func(c count) bool { return c.verdict == api.Passing })
	failing := slices.IndexFunc(s.counts, func(c count) bool { return c.verdict == api.Failing })
	switch {
	case passing >= 0 && (failing < 0 || policy.Require == RequireAny):
		return true, s.describe(passing, policy)
	case failing >= 0:
		return false, s.describe(failing, policy)
	}
	return wasHealthy, "no verdict yet"
}

func (s *Site) describe(i int, policy Policy) string {
	reading := s.Readings[i]
	text := "probe "
	if reading.Direct {
		text = "direct check of "
	}
	text += dnsutil.Display(reading.Address) + " " + cmp.Or(reading.Failure, "passes")
	switch reading.Verdict {
	case s.counts[i].verdict:
		return text
	case api.Passing:
		return fmt.Sprintf("%s, but not yet for %s (rise)", text, policy.Rise)
	default:
		return fmt.Sprintf("%s, but not yet for %s (fall)", text, policy.Fall)
	}
}

// Down reports whether one of the site's probes for address counts as false.
func (s *Site) Down(address string) bool {
	for i, reading := range s.Readings {
		if reading.Address == address && s.counts[i].verdict == api.Failing {
			return true
		}
	}
	return false
}

func (s *Site) passesNow() bool {
	return !s.Gone && slices.ContainsFunc(s.Readings, func(r Reading) bool { return r.Verdict == api.Passing })
}

// before orders sites by cluster and host. Every site is before nil.
func (s *Site) before(other *Site) bool {
	return other == nil || cmp.Or(cmp.Compare(s.Cluster, other.Cluster), cmp.Compare(s.Host, other.Host)) < 0
}
