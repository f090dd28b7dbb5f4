package engine

import (
	"slices"
	"time"

	"github.com/coredns/coredns/plugin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

var (
	transitionsTotal = counter("transitions_total", "Times that a group entered or left an active set, by its new state.", "group", "state")
	checksTotal      = counter("direct_checks_total", "Connects and requests made in place of probes.", "result")
	nudgesTotal      = counter("nudges_total", "Writes of the nudge annotation.", "result")

	groupActive  = gauge("group_active", "1 if the group is in the scope's active set.", "scope", "group")
	groupReason  = gauge("group_reason", "1 for each group that is not simply active, with its state.", "scope", "group", "state")
	drainIgnored = gauge("drain_ignored", "1 for each scope where a drained group serves because no other can.", "scope")
	operatorLag  = gauge("operator_lag_seconds", "How long an operator has lagged the decision, for each host where one does.", "host")
	inSight      = gauge("cluster_in_sight", "1 if the cluster has synced and has not been failing for the grace period.", "cluster")
	tokenExpiry  = gauge("token_expiry_seconds", "Time until the token for the cluster expires.", "cluster")
	peerInfo     = gauge("peer_info", "1 for each peer, with where its credentials come from.", "cluster", "source")
	problems     = gauge("problems", "Annotations, records and peers that are being ignored.", "kind")
)

func init() {
	prometheus.MustRegister(collector{})
	// A counter that starts at zero shows its first increase.
	for _, result := range []string{"written", "forbidden", "failed"} {
		nudgesTotal.WithLabelValues(result)
	}
	for _, result := range []string{"passed", "failed"} {
		checksTotal.WithLabelValues(result)
	}
}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Namespace: plugin.Namespace, Subsystem: subsystem, Name: name, Help: help}, labels)
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prometheus.BuildFQName(plugin.Namespace, subsystem, name), help, labels, nil)
}

func countCheck(passed bool) {
	if passed {
		checksTotal.WithLabelValues("passed").Inc()
	} else {
		checksTotal.WithLabelValues("failed").Inc()
	}
}

func countTransitions(before, after *decide.Decision) {
	if after == nil {
		return
	}
	for _, group := range after.Groups {
		for _, state := range decide.States {
			transitionsTotal.WithLabelValues(group.Name, string(state))
		}
		if before != nil && group.State.Serves() != slices.Contains(before.Active, group.Name) {
			transitionsTotal.WithLabelValues(group.Name, string(group.State)).Inc()
		}
	}
}

// collector reads the engines at each scrape, so nothing leaves a stale series.
type collector struct{}

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{groupActive, groupReason, drainIgnored, operatorLag, inSight, tokenExpiry, peerInfo, problems} {
		out <- desc
	}
}

func (collector) Collect(out chan<- prometheus.Metric) {
	s := scrape{out: out, done: map[subject]bool{}}
	for _, e := range engines.Values() {
		s.addEngine(e)
	}
}

// scrape lets the oldest engine speak where server blocks overlap.
type scrape struct {
	out  chan<- prometheus.Metric
	done map[subject]bool
}

type subject struct {
	desc *prometheus.Desc
	name string
}

func (s scrape) first(desc *prometheus.Desc, name string) bool {
	seen := s.done[subject{desc, name}]
	s.done[subject{desc, name}] = true
	return !seen
}

func (s scrape) add(desc *prometheus.Desc, value float64, labels ...string) {
	if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...); err == nil {
		s.out <- metric
	}
}

func (s scrape) addEngine(e *Engine) {
	view := e.View()
	for _, c := range view.Clusters {
		if s.first(inSight, c.Name) {
			s.addCluster(c)
		}
	}
	for _, scope := range view.Scopes {
		if s.first(groupActive, scope.Name) {
			s.addScope(dnsutil.Display(scope.Name), scope.Decision)
		}
	}
	for host, since := range view.LaggingSince {
		if s.first(operatorLag, host) {
			s.add(operatorLag, time.Since(since).Seconds(), dnsutil.Display(host))
		}
	}
	for _, kind := range model.Kinds {
		if s.first(problems, string(kind)) {
			others := func(p model.Problem) bool { return p.Kind != kind }
			s.add(problems, float64(len(slices.DeleteFunc(slices.Clone(view.Problems), others))), string(kind))
		}
	}
}

func (s scrape) addCluster(c ClusterView) {
	s.add(inSight, oneIf(c.InSight), c.Name)
	if !c.TokenExpiry.IsZero() {
		s.add(tokenExpiry, time.Until(c.TokenExpiry).Seconds(), c.Name)
	}
	if c.Origin != Local {
		s.add(peerInfo, 1, c.Name, string(c.Origin))
	}
}

func (s scrape) addScope(name string, decision *decide.Decision) {
	for _, group := range decision.Groups {
		s.add(groupActive, oneIf(group.State.Serves()), name, group.Name)
		if group.State != decide.Active {
			s.add(groupReason, 1, name, group.Name, string(group.State))
		}
	}
	if decision.DrainIgnored {
		s.add(drainIgnored, 1, name)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
