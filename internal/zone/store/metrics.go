package store

import (
	"slices"

	"github.com/coredns/coredns/plugin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	rejectedTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Namespace: plugin.Namespace, Subsystem: pluginName, Name: "rejected_endpoints_total",
		Help: "Endpoints and records that were found unfit to serve.",
	}, []string{"zone"})

	hostsDesc    = describe("hosts", "Root hosts in the zone.")
	rejectedDesc = describe("rejected_endpoints", "Endpoints and records that are being skipped now.")
	withheldDesc = describe("withheld_addresses", "Addresses that are published, but that steering keeps out of answers.")
)

func describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(prometheus.BuildFQName(plugin.Namespace, pluginName, name), help, []string{"zone"}, nil)
}

// Collector reads the zones at each scrape, so a reload leaves no stale series.
type Collector struct {
	// Stores returns those that are running, oldest first.
	Stores func() []*Store
}

var _ prometheus.Collector = Collector{}

// Describe implements prometheus.Collector.
func (Collector) Describe(out chan<- *prometheus.Desc) {
	out <- hostsDesc
	out <- rejectedDesc
	out <- withheldDesc
}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	var done []string
	for _, s := range c.Stores() {
		origin := s.Zone.Origin()
		if slices.Contains(done, origin) {
			continue
		}
		done = append(done, origin)
		stats := s.Zone.Stats()
		out <- prometheus.MustNewConstMetric(hostsDesc, prometheus.GaugeValue, float64(stats.Hosts), origin)
		out <- prometheus.MustNewConstMetric(rejectedDesc, prometheus.GaugeValue, float64(stats.Rejected), origin)
		out <- prometheus.MustNewConstMetric(withheldDesc, prometheus.GaugeValue, float64(stats.Withheld), origin)
	}
}
