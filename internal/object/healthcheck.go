package object

import (
	"cmp"
	"strings"
	"time"
)

// healthCheckWire is the fields that the operator copies from a record's health check into its probes.
type healthCheckWire struct {
	Path                 string    `json:"path"`
	Port                 int       `json:"port"`
	Protocol             string    `json:"protocol"`
	Interval             string    `json:"interval"`
	FailureThreshold     int       `json:"failureThreshold"`
	AdditionalHeadersRef *struct{} `json:"additionalHeadersRef"`
}

// probe returns a probe that has only these fields.
func (w *healthCheckWire) probe() *Probe {
	return &Probe{
		Interval:         w.interval(),
		FailureThreshold: min(max(w.FailureThreshold, 0), MaxFailureThreshold),
		Request: ProbeRequest{
			Path:        w.Path,
			Port:        w.port(),
			HTTPS:       w.isHTTPS(),
			DefaultPort: w.Port == 0,
			ConnectOnly: w.AdditionalHeadersRef != nil,
		},
	}
}

// unprobed returns Record.Unprobed.
func (w *healthCheckWire) unprobed(record *Record) *Probe {
	switch {
	case record.Wildcard():
		// A wildcard has no host name to make a request for.
		probe := w.probe()
		probe.Request.ConnectOnly = true
		return probe
	case record.StopsOperator(), record.Deleting:
		probe := w.probe()
		probe.Request.Hostname = record.RootHost
		// The operator's probes accept any certificate, unless a flag tells it otherwise.
		probe.Request.Insecure = true
		return probe
	}
	return nil
}

func (w *healthCheckWire) interval() time.Duration {
	// This is the default of a DNSRecord's health check.
	const operatorDefault = 5 * time.Minute
	interval, err := time.ParseDuration(w.Interval)
	if err != nil {
		return operatorDefault
	}
	return min(interval, MaxProbeInterval)
}

func (w *healthCheckWire) isHTTPS() bool { return strings.EqualFold(w.Protocol, "HTTPS") }

func (w *healthCheckWire) port() int { return cmp.Or(w.Port, usualPort(w.isHTTPS())) }

func usualPort(isHTTPS bool) int {
	if isHTTPS {
		return 443
	}
	return 80
}

type storedHealthCheck struct {
	Path             string `json:"path,omitempty"`
	Port             int    `json:"port,omitzero"`
	Protocol         string `json:"protocol,omitempty"`
	Interval         string `json:"interval,omitempty"`
	FailureThreshold int    `json:"failureThreshold,omitzero"`
	// Headers says only that the request needs secret headers.
	Headers *struct{} `json:"additionalHeadersRef,omitzero"`
}

func healthCheckOf(probe *Probe) storedHealthCheck {
	request := probe.Request
	stored := storedHealthCheck{Path: request.Path, Interval: probe.Interval.String(), FailureThreshold: probe.FailureThreshold}
	if !request.DefaultPort {
		stored.Port = request.Port
	}
	if request.HTTPS {
		stored.Protocol = "HTTPS"
	}
	if request.ConnectOnly {
		stored.Headers = &struct{}{}
	}
	return stored
}
