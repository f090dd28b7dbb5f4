package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// Evidence is why one address of a host counts as up or down.
type Evidence struct {
	Group   string  `json:"group"`
	Cluster string  `json:"cluster"`
	Request Request `json:"request"`
	// Probe is what the operator's probe has found.
	Probe string `json:"probe"`
	// Found has each cluster whose name servers have something to say. The address's own comes first.
	Found []Found `json:"found"`
	// Row counts from 1 in the table of the rule, and Rule is that row's words.
	Row   int          `json:"row"`
	Rule  string       `json:"rule"`
	Level health.Level `json:"level"`
	// Next says what has to happen for the address to leave or to return, if either is at hand.
	// NextAt is when it will have, where that can be told.
	Next   string    `json:"next,omitempty"`
	NextAt time.Time `json:"nextAt,omitzero"`
}

// Found is the best of what one cluster's name servers find with an address.
type Found struct {
	Cluster string `json:"cluster"`
	// Check is about the request, and Connect about a bare connect to the gateway. Either may be absent.
	Check   string `json:"check,omitempty"`
	Connect string `json:"connect,omitempty"`
}

func (f Found) String() string {
	switch {
	case f.Connect == "":
		return "check " + f.Check
	case f.Check == "":
		return "connect " + f.Connect
	}
	return "check " + f.Check + "; connect " + f.Connect
}

// Explain returns the details of a host, with the evidence.
func (d Describer) Explain(host *result.Host) Host {
	described := d.Host(host)
	rules, checks := d.Result.RulesFor(host), host.Checks
	for _, site := range host.Sites {
		for _, reading := range site.Readings {
			own := checks[0]
			checks = checks[1:]
			evidence := Evidence{
				Group: site.Group, Cluster: site.Cluster, Request: RequestOf(reading.Probe.Request),
				Probe: describeProbe(reading.Probe, site), Found: d.found(site.Cluster, reading.Probe.Request, own),
				Row: reading.Row.Number(), Rule: reading.Row.When, Level: reading.Level,
			}
			evidence.Next, evidence.NextAt = next(reading, *own.Tally, d.Result.Gateway(reading.Probe.Request.GatewayID()).Tally, rules)
			described.Evidence = append(described.Evidence, evidence)
		}
	}
	for i := range described.Groups {
		described.Groups[i].Returns = returnOf(described, described.Groups[i])
	}
	return described
}

func describeProbe(probe *object.Probe, site result.Site) string {
	switch {
	case probe.OfPolicy:
		return "is replaced by the policy's health check"
	case !site.Checked:
		return "does not exist"
	}
	text := "has no verdict"
	switch {
	case probe.Verdict == object.Failing:
		text = cmp.Or(probe.Failure, "fails")
	case probe.Counting:
		text = "has begun to fail"
	case probe.Verdict == object.Passing:
		text = "passes"
	}
	if !site.InSight {
		text += ", as last seen"
	}
	return text
}

func (d Describer) found(home string, request object.ProbeRequest, own result.Check) []Found {
	all := []Found{}
	for _, cluster := range d.Result.Clusters {
		var check, connect object.Finding
		if cluster.Name == d.Result.LocalCluster {
			gateway := d.Result.Gateway(request.GatewayID())
			check, connect = own.Tally.Finding(), gateway.Tally.Finding()
		}
		for _, verdicts := range cluster.Verdicts {
			ofCheck, _ := verdicts.Findings.Get(own.ID)
			ofGateway, _ := verdicts.Findings.Get(request.GatewayID())
			check, connect = health.Best(check, ofCheck), health.Best(connect, ofGateway)
		}
		found := Found{Cluster: cluster.Name, Check: describeFinding(check)}
		if cluster.Name == home {
			// Its connects never leave the cluster, so the rule does not read them.
			found.Check = cmp.Or(found.Check, "has no result")
			all = slices.Insert(all, 0, found)
		} else if found.Connect = describeFinding(connect); found.Check != "" || found.Connect != "" {
			all = append(all, found)
		}
	}
	return all
}

// describeFinding returns "" for one that says nothing.
func describeFinding(finding object.Finding) string {
	switch finding.Opinion {
	case object.Passes:
		if finding.Shaky {
			return "passes, but has just failed"
		}
		return "passes"
	case object.Recovers, object.Reconnects:
		return "passes again"
	case object.Impaired:
		return "passes late or at times, and otherwise " + cmp.Or(finding.Failure, "fails")
	case object.Fails, object.CannotConnect:
		return cmp.Or(finding.Failure, "fails")
	case object.NoOpinion:
	}
	if finding.Failure != "" {
		return finding.Failure + ", which counts as no opinion"
	}
	return ""
}

// next goes by this server's own tallies. It makes the checks of every address that is out, so its run is much like the others'.
func next(reading health.Reading, check, gateway health.Tally, rules policy.Policy) (what string, at time.Time) {
	run, runEnds := check.Run(rules)
	_, connectsRunEnds := gateway.Run(rules)
	switch {
	case reading.Level == health.Up && reading.Row.Level.IsDown():
		return "it leaves unless it passes first", reading.Memory.FallEnds
	case reading.Level == health.Returning:
		return "it is up again if it keeps passing", deadline.Latest(deadline.Latest(runEnds, connectsRunEnds), reading.Memory.StaysOutUntil)
	case reading.IsOut() && run > 0:
		return fmt.Sprintf("it is up again once it has passed for %s", run), time.Time{}
	case reading.IsOut():
		return "it is up again once it passes", time.Time{}
	}
	return "", time.Time{}
}

// returnOf says when a group that is held out may have traffic again, or returns "".
func returnOf(host Host, group Group) string {
	var conditions []string
	if group.State == decide.Unhealthy || group.State == decide.OutOfSight {
		conditions = append(conditions, whenHealthy(host.Evidence, group))
	}
	if group.State == decide.Drained {
		conditions = append(conditions, "when its drain ends")
	}
	if group.Latched {
		conditions = append(conditions, "after a promotion")
	}
	return strings.Join(conditions, ", and then only ")
}

func whenHealthy(all []Evidence, group Group) string {
	var at time.Time
	for _, evidence := range all {
		switch {
		case evidence.Group != group.Name || evidence.Level == health.Up:
		case evidence.Level != health.Returning || evidence.NextAt.IsZero():
			return "once it is healthy"
		default:
			at = deadline.Latest(at, evidence.NextAt)
		}
	}
	if at.IsZero() {
		return "once it is healthy"
	}
	return "at about " + at.UTC().Format("15:04:05 MST") + " if it keeps passing"
}
