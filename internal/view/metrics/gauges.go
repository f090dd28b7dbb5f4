package metrics

import (
	"math"
	"time"

	"github.com/coredns/coredns/plugin"
	"github.com/prometheus/client_golang/prometheus"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/findings"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/internal/wording"
)

var (
	groupActive   = gauge("group_active", "1 if the group is in the scope's active set.", "scope", "group")
	groupReason   = gauge("group_reason", "1 for each group that is not simply active, with its state.", "scope", "group", "state")
	drainIgnored  = gauge("drain_ignored", "1 for each scope where a drained group serves because no other can.", "scope")
	operatorLag   = gauge("operator_lag_seconds", "How long an operator has lagged the decision, for each host where one does.", "host")
	inSight       = gauge("cluster_in_sight", "1 if the cluster has synced and has not been failing for the grace period.", "cluster")
	tokenExpiry   = gauge("token_expiry_seconds", "Time until the token for the cluster expires.", "cluster")
	tokenLifetime = gauge("token_lifetime_seconds", "The time that the token for the cluster was granted for.", "cluster")
	peerInfo      = gauge("peer_info", "1 for each peer, with where its credentials come from.", "cluster", "source")
	problems      = gauge("problems", "Annotations, records, peers, verdicts and failures that are being ignored, and settings that are probably slips.", "kind")

	crossChecking   = gauge("cross_checking", "1 if this server publishes its verdicts and follows those of the others.")
	checkSpacing    = gauge("check_spacing", "How many times longer than planned this server's direct checks may take.")
	worstCase       = gauge("worst_case_seconds", "The longest that a client can keep getting a failed address of the host.", "host", "check")
	objectiveTime   = gauge("objective_seconds", "The value of `within`.")
	replyLimit      = gauge("reply_limit_seconds", "How slow a reply may be before `within` counts it as a failure.")
	objectiveMissed = gauge("objective_missed_hosts", "Hosts whose worst case is over `within`.")

	hostObjectiveTime = gauge("host_objective_seconds", "The host's `within`, where a FailoverPolicy sets that or `fall`.", "host")
	hostReplyLimit    = gauge("host_reply_limit_seconds", "How slow a reply may be before the host's own `within` counts it as a failure.", "host")

	latched    = gauge("latched", "1 for each group that stays out until a promotion, healthy or not.", "scope", "group")
	lastResort = gauge("last_resort", "1 for each host that is on its last resort.", "host")
	drainEnd   = gauge("drain_end_timestamp_seconds", "When each running Drain ends, or +Inf.", "cluster", "drain", "group")

	serverInfo       = gauge("server_info", "1, with the cluster that this server runs in.", "cluster")
	clusterDrained   = gauge("cluster_drained", "1 if the cluster is drained of every host that has another group.", "cluster")
	atRisk           = gauge("at_risk", "1 for each cluster whose failure has left the host on its standby, or on one cluster.", "host", "cluster", "risk")
	latchWaiting     = gauge("latch_waiting", "1 for each group that is healthy and waits for a promotion.", "scope", "group", "cause")
	failedOver       = gauge("failed_over", "1 for each host whose latch was made by a failure, until a promotion.", "host")
	ungroupedRecords = gauge("ungrouped_records", "Source records whose operator has no group, for each cluster that has any.", "cluster")

	voterAble    = gauge("voter_able", "1 if the voter's vote can be had. There is none while no policy needs voters.", "cluster")
	awaitsPerson = gauge("awaits_person", "1 for each host that stays with a failed or drained tier until a person moves it to the group.", "host", "group")
	fenced       = gauge("fenced", "1 for each host that this server answers with SERVFAIL, for want of a majority.", "host")

	gauges = []*prometheus.Desc{
		groupActive, groupReason, drainIgnored, operatorLag, inSight, tokenExpiry, tokenLifetime, peerInfo, problems,
		crossChecking, checkSpacing, worstCase, objectiveTime, replyLimit, objectiveMissed,
		hostObjectiveTime, hostReplyLimit, latched, lastResort, drainEnd,
		serverInfo, clusterDrained, atRisk, latchWaiting, failedOver, ungroupedRecords,
		voterAble, awaitsPerson, fenced,
	}
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prometheus.BuildFQName(plugin.Namespace, subsystem, name), help, labels, nil)
}

// Collector reads the gauges at each scrape, so nothing leaves a stale series.
type Collector struct {
	// Results returns the latest result of each running decision, oldest decision first.
	Results func() []ServedResult
}

// ServedResult is a result, and how its hosts are answered.
type ServedResult struct {
	*result.Result
	Serving  report.ServingFunc
	Findings []report.Finding
}

var _ prometheus.Collector = Collector{}

// Describe implements prometheus.Collector.
func (Collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range gauges {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	s := scrape{out: out, reported: map[subject]bool{}}
	for _, r := range c.Results() {
		s.addResult(r.Result)
		s.addAttention(r.Result)
		s.addQuorum(r.Result)
		s.addProblems(r)
		s.addObjective(r)
	}
}

// scrape is one run of Collect.
type scrape struct {
	out      chan<- prometheus.Metric
	reported map[subject]bool
}

// subject is a cluster, scope, host or kind of problem, told apart by the gauge that it is for.
type subject struct {
	gauge *prometheus.Desc
	name  string
}

// isFirst reports whether a subject is new to the scrape. Where server blocks
// overlap only the first result counts, because a repeated series fails the whole scrape.
func (s scrape) isFirst(gauge *prometheus.Desc, name string) bool {
	seen := s.reported[subject{gauge, name}]
	s.reported[subject{gauge, name}] = true
	return !seen
}

func (s scrape) add(desc *prometheus.Desc, value float64, labels ...string) {
	labels = wording.EscapeEach(labels)
	if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...); err == nil {
		s.out <- metric
	}
}

func (s scrape) addResult(r *result.Result) {
	for _, cluster := range r.Clusters {
		if s.isFirst(inSight, cluster.Name) {
			s.addCluster(cluster)
		}
	}
	for scope := range r.Scopes() {
		if s.isFirst(groupActive, scope.Name) {
			s.addScope(dnsutil.Display(scope.Name), scope.Decision)
		}
	}
	for host := range r.Hosts() {
		since := host.LaggingSince(r.LocalCluster)
		if !since.IsZero() && s.isFirst(operatorLag, host.Name) {
			s.add(operatorLag, time.Since(since).Seconds(), dnsutil.Display(host.Name))
		}
		if len(host.LastResort) > 0 && s.isFirst(lastResort, host.Name) {
			s.add(lastResort, 1, dnsutil.Display(host.Name))
		}
	}
	s.addDrains(r.Drains, time.Now())
}

func (s scrape) addCluster(cluster result.Cluster) {
	s.add(inSight, oneIf(cluster.InSight), cluster.Name)
	token := cluster.Client.TokenClaims()
	if !token.Expires.IsZero() {
		s.add(tokenExpiry, time.Until(token.Expires).Seconds(), cluster.Name)
	}
	if token.Lifetime() > 0 {
		s.add(tokenLifetime, token.Lifetime().Seconds(), cluster.Name)
	}
	if cluster.Origin != result.Local {
		s.add(peerInfo, 1, cluster.Name, string(cluster.Origin))
	}
}

func (s scrape) addScope(name string, decision *decide.Decision) {
	for _, group := range decision.Groups {
		s.add(groupActive, oneIf(group.State.Serves()), name, group.Name)
		if group.State != decide.Active {
			s.add(groupReason, 1, name, group.Name, string(group.State))
		}
		if group.Latched {
			s.add(latched, 1, name, group.Name)
		}
		if group.State == decide.Latched {
			s.add(latchWaiting, 1, name, group.Name, causeOf(decision.Latch))
		}
	}
	if decision.DrainIgnored {
		s.add(drainIgnored, 1, name)
	}
}

func (s scrape) addDrains(drains []result.Copy[*object.Drain], now time.Time) {
	for _, found := range drains {
		drain := found.Object
		if !drain.RunsAt(now) || !s.isFirst(drainEnd, found.Cluster+"/"+drain.Name) {
			continue
		}
		end := math.Inf(1)
		if !drain.Until.IsZero() {
			end = float64(drain.Until.Unix())
		}
		s.add(drainEnd, end, found.Cluster, drain.Name, drain.Group)
	}
}

func (s scrape) addProblems(r ServedResult) {
	counts := map[result.ProblemKind]int{}
	for _, finding := range r.Findings {
		counts[result.ProblemKind(finding.Check)]++
	}
	for kind := range findings.Kinds {
		if s.isFirst(problems, string(kind)) {
			s.add(problems, float64(counts[kind]), string(kind))
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
