package snapshot

import (
	"slices"

	"github.com/coredns/coredns/plugin"
	"github.com/prometheus/client_golang/prometheus"
)

var (
	ageDesc   = describe("state_age_seconds", "Time since the local cluster last confirmed the stored state.")
	inUseDesc = describe("state_in_use", "1 if stored objects stand in for those of the cluster.", "cluster")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prometheus.BuildFQName(plugin.Namespace, "activegroups", name), help, labels, nil)
}

// Collector reads the keepers at each scrape, so a reload leaves no stale series.
type Collector struct {
	// Keepers returns those that are running.
	Keepers func() []*Keeper
}

var _ prometheus.Collector = Collector{}

// Describe implements prometheus.Collector.
func (Collector) Describe(out chan<- *prometheus.Desc) {
	out <- ageDesc
	out <- inUseDesc
}

// Collect implements prometheus.Collector. Of several files it reports the oldest.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	var ages []float64
	inUse := map[string]bool{}
	for _, keeper := range c.Keepers() {
		if age, known := keeper.Age(); known {
			ages = append(ages, age.Seconds())
		}
		for cluster, used := range keeper.InUse() {
			inUse[cluster] = inUse[cluster] || used
		}
	}
	if len(ages) > 0 {
		out <- prometheus.MustNewConstMetric(ageDesc, prometheus.GaugeValue, slices.Max(ages))
	}
	for cluster, used := range inUse {
		value := 0.0
		if used {
			value = 1
		}
		// A label that is not UTF-8 is refused, and costs only its own series.
		if metric, err := prometheus.NewConstMetric(inUseDesc, prometheus.GaugeValue, value, cluster); err == nil {
			out <- metric
		}
	}
}
