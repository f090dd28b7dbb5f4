package dtc

import (
	"github.com/coredns/coredns/plugin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/wording"
)

var (
	changesTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Namespace: plugin.Namespace, Subsystem: subsystem, Name: "changes_total",
		Help: "Changes to servers, by what was read back.",
	}, []string{"installation", "action", "result"})
	requestsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Namespace: plugin.Namespace, Subsystem: subsystem, Name: "requests_total",
		Help: "Requests to the grid.",
	}, []string{"installation", "result"})

	pendingChange = describe("pending_change", "1 for each change that the grid needs and has not had.",
		"scope", "server", "action")
	writer   = describe("writer", "1 if this replica is the writer.")
	modeInfo = describe("mode_info", "1, with the mode that this replica runs in.", "mode")
	failures = describe("failures", "Scopes, and other parts of the work, whose last attempt failed.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	fullName := prometheus.BuildFQName(plugin.Namespace, subsystem, name)
	return prometheus.NewDesc(fullName, help, append([]string{"installation"}, labels...), nil)
}

// startCounters exports each counter at zero, so that Prometheus sees its first increase.
func startCounters(installation string) {
	for _, action := range []proposal.Action{proposal.Enable, proposal.Disable} {
		changesTotal.WithLabelValues(installation, string(action), "applied")
		changesTotal.WithLabelValues(installation, string(action), "failed")
	}
	requestsTotal.WithLabelValues(installation, "ok")
	requestsTotal.WithLabelValues(installation, "failed")
}

func resultOf(err error) string {
	if err != nil {
		return "failed"
	}
	return "ok"
}

// Collector reads the replicas at each scrape, so nothing leaves a stale series.
type Collector struct {
	// Replicas returns those that are running.
	Replicas func() []*Replica
}

var _ prometheus.Collector = Collector{}

// Describe implements prometheus.Collector.
func (Collector) Describe(out chan<- *prometheus.Desc) {
	out <- pendingChange
	out <- writer
	out <- modeInfo
	out <- failures
}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	// A repeated series would fail the whole scrape. Replicas overlap during a reload.
	type series struct {
		desc   *prometheus.Desc
		labels [4]string
	}
	sent := map[series]bool{}
	add := func(desc *prometheus.Desc, value int, labels ...string) {
		labels = wording.EscapeEach(labels)
		key := series{desc: desc}
		copy(key.labels[:], labels)
		if sent[key] {
			return
		}
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
		if err != nil {
			return
		}
		sent[key] = true
		out <- metric
	}
	for _, r := range c.Replicas() {
		report := r.Status()
		writes := 0
		if report.Writer {
			writes = 1
		}
		add(writer, writes, report.Installation)
		add(modeInfo, 1, report.Installation, report.Mode)
		add(failures, len(report.Failures), report.Installation)
		for _, change := range report.Pending {
			add(pendingChange, 1, report.Installation, change.Scope, change.Server, string(change.Action))
		}
	}
}
