package metrics

import (
	"github.com/coredns/coredns/plugin"
	"github.com/prometheus/client_golang/prometheus"
)

// RoomUsed returns the gauge that says how full the memory for watched objects is.
func RoomUsed(use func() float64) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Namespace: plugin.Namespace, Subsystem: subsystem, Name: "room_used_ratio",
		Help: "The part of the memory for hosts and their objects that they ask for. Above 1, some are refused.",
	}, use)
}
