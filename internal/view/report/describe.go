package report

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// Describer makes reports on one result. An outline of a host has all that Harm and Summarize
// need, and is cheap. The details, which are its addresses and its worst case, cost several times as much.
type Describer struct {
	Result *result.Result
	// Steers is set if a zone follows the result. Nothing is withheld otherwise.
	Steers bool
	// Serving may be nil. Hosts then have no worst case.
	Serving  ServingFunc
	Findings []Finding
	// RestoreSince may be nil. It corrects a host's groups that entered their states before the server started.
	RestoreSince func(*Host)
}

func (d Describer) restoreSince(host *Host) {
	if d.RestoreSince != nil {
		d.RestoreSince(host)
	}
}

// Report returns the details of each host that a search finds. It has no transitions.
func (d Describer) Report(now time.Time, search Search) Report {
	report := d.WithoutHosts(now)
	for _, host := range d.HostsByUrgency(search) {
		report.Hosts = append(report.Hosts, d.Host(host))
	}
	return report
}

// Outline returns an outline of every host, sorted by name. It has no transitions.
func (d Describer) Outline(now time.Time) Report {
	report := d.WithoutHosts(now)
	for host := range d.Result.Hosts() {
		outline := outlineHost(d.Result.Decisions, host)
		outline.Wait, outline.Failback = WaitOf(d.Result, host, now), failbackOf(d.Result, host)
		outline.LaggingSince = host.LaggingSince(d.Result.LocalCluster)
		d.restoreSince(&outline)
		report.Hosts = append(report.Hosts, outline)
	}
	return report
}

// WithoutHosts returns a report that has no hosts and no transitions.
func (d Describer) WithoutHosts(now time.Time) Report {
	report := Report{
		Version:     Version,
		Cluster:     d.Result.LocalCluster,
		Time:        now,
		Ready:       d.Result.Ready,
		Voters:      d.Result.Quorum.Voters,
		Findings:    append([]Finding{}, d.Findings...),
		Problems:    []string{},
		Hosts:       []Host{},
		Transitions: []Transition{},
	}
	for _, cluster := range d.Result.Clusters {
		report.Clusters = append(report.Clusters, describeCluster(cluster))
	}
	for _, finding := range d.Findings {
		report.Problems = append(report.Problems, finding.String())
	}
	return report
}

func describeCluster(cluster result.Cluster) Cluster {
	described := Cluster{
		Name:    cluster.Name,
		Origin:  string(cluster.Origin),
		InSight: cluster.InSight,
		Failure: cluster.Failure,
		Stored:  cluster.Stored,
		Witness: cluster.IsWitness,
		Reads:   cluster.Reads,
	}
	if !described.Answers() {
		described.FailingSince = cluster.FailingSince
	}
	token := cluster.Client.TokenClaims()
	described.TokenExpiry = token.Expires
	if token.Lifetime() > 0 {
		described.TokenIssued = token.Issued
	}
	// The kubelet renews the pod's own token.
	described.TokenExpiresSoon = cluster.Origin != result.Local && token.ExpiresSoon(time.Now())
	return described
}

// Host returns the details of one of the result's hosts.
func (d Describer) Host(host *result.Host) Host {
	described := outlineHost(d.Result.Decisions, host)
	described.LaggingSince = host.LaggingSince(d.Result.LocalCluster)
	d.restoreSince(&described)
	if d.Steers {
		addSteering(&described, host)
	}
	addAddresses(&described, host)
	described.Inputs = inputsOf(d.Result, host)
	described.Wait, described.Failback = WaitOf(d.Result, host, time.Now()), failbackOf(d.Result, host)
	described.Losses = lossesOf(d.Result, host)
	if d.Serving != nil && !d.Result.IsWitness() {
		described.WorstCase = d.worstCase(host)
	}
	return described
}

func (d Describer) worstCase(host *result.Host) *WorstCase {
	serving, rules := d.Serving(host.Name), d.Result.RulesFor(host)
	worst := BoundOf(d.Result, host, serving)
	parts := worst
	if worst.Unbounded != "" && WhyUnchecked(host) == "" {
		parts = BoundOfProbes(host, rules, serving)
	}
	return &WorstCase{
		Seconds:        worst.Total().Seconds(),
		VerdictSeconds: (parts.Detection + parts.Vote).Seconds(),
		FallSeconds:    parts.Fall.Seconds(),
		CachedSeconds:  parts.Cached.Seconds(),
		FlooredSeconds: worst.Floored.Seconds(),
		Unbounded:      worst.Unbounded,
		NeedsPerson:    worst.NeedsPerson,
		ConnectOnly:    worst.ConnectOnly,
		WithinSeconds:  rules.Objective().Within.Seconds(),
		Missed:         worst.Misses(rules),
	}
}

func outlineHost(decisions result.Decisions, host *result.Host) Host {
	decision := decisions.Scope(host.Scope()).Decision
	described := Host{
		Name:             dnsutil.Display(host.Name),
		Scope:            dnsutil.Display(host.Scope()),
		Active:           decision.Active,
		Groups:           make([]Group, len(decision.Groups)),
		Withheld:         []string{},
		OperatorCaughtUp: !host.OperatorLags(),
		NoWorkingAddress: !slices.ContainsFunc(host.Sites, servesAndWorks),
		Unchecked:        WhyUnchecked(host),
		Priority:         decision.Priority,
		Latch:            LatchOf(decision.Latch),
	}
	if host.Policy != nil {
		described.Policy = host.Policy.Key.String()
	}
	for i, group := range decision.Groups {
		described.Groups[i] = outlineGroup(group, host)
	}
	return described
}

// LatchOf returns nil for a latch that is not in force.
func LatchOf(latch *object.LatchSpec) *Latch {
	if !latch.InForce() {
		return nil
	}
	return &Latch{Serving: latch.Serving, Out: latch.Out, Why: latch.Why, By: latch.By}
}

func outlineGroup(group decide.Group, host *result.Host) Group {
	described := Group{
		Name:         group.Name,
		State:        group.State,
		Reason:       group.Reason,
		Since:        group.Since,
		Latched:      group.Latched,
		DrainIgnored: group.DrainIgnored,
	}
	for _, site := range host.Sites {
		if site.Group != group.Name {
			continue
		}
		described.Clusters = append(described.Clusters, site.Cluster)
		if group.State == decide.Active && hasFailedAddress(site) {
			described.Impaired = true
		}
		if onset := site.Onset(); onset != nil {
			described.FailedAt = deadline.Latest(described.FailedAt, onset.FirstFailure)
		}
	}
	return described
}

// servesAndWorks gives a new site the benefit of the doubt, so that a roll-out is not an outage.
func servesAndWorks(site result.Site) bool {
	works := !site.Level.IsDown()
	return works && slices.Contains(site.Active, site.Group)
}

func hasFailedAddress(site result.Site) bool {
	for _, reading := range site.Readings {
		if reading.Level.IsDown() {
			return true
		}
	}
	return false
}

func addSteering(described *Host, host *result.Host) {
	for _, address := range host.LastResort {
		described.LastResort = append(described.LastResort, dnsutil.Display(address))
	}
	for _, address := range steering.Withheld(host) {
		described.Withheld = append(described.Withheld, dnsutil.Display(address))
	}
}
