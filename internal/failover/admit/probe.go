package admit

import (
	"fmt"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// Probes admits DNSHealthCheckProbes.
var Probes = &kube.Resource[*api.Probe]{
	Collection: api.Probes,
	NewWire:    func() kube.Wire[*api.Probe] { return new(probeWire) },
}

type probeWire struct {
	kube.Header
	Spec struct {
		Address  string `json:"address"`
		Hostname string `json:"hostname"`
		Path     string `json:"path"`
		portWire
		Interval                 string    `json:"interval"`
		FailureThreshold         int       `json:"failureThreshold"`
		AllowInsecureCertificate bool      `json:"allowInsecureCertificate"`
		AdditionalHeadersRef     *struct{} `json:"additionalHeadersRef"`
	} `json:"spec"`
	Status struct {
		Healthy             *bool  `json:"healthy"`
		ConsecutiveFailures int    `json:"consecutiveFailures"`
		Status              int    `json:"status"`
		Reason              string `json:"reason"`
	} `json:"status"`
}

// Slim implements kube.Wire.
func (w *probeWire) Slim() *api.Probe {
	probe := &api.Probe{
		Key:              w.Key(),
		UID:              w.Metadata.UID,
		Owner:            w.owner(),
		Interval:         w.interval(),
		FailureThreshold: min(max(w.Spec.FailureThreshold, 0), MaxFailureThreshold),
		Request: api.ProbeRequest{
			Address:     api.CanonicalAddress(w.Spec.Address),
			Hostname:    dnsutil.Canonical(w.Spec.Hostname),
			Path:        w.Spec.Path,
			Port:        w.Spec.port(),
			HTTPS:       w.Spec.isHTTPS(),
			Insecure:    w.Spec.AllowInsecureCertificate,
			DefaultPort: w.Spec.Port == 0,
			ConnectOnly: w.Spec.AdditionalHeadersRef != nil,
		},
	}
	probe.CanStandAlone = checkScope(probe.Request.Hostname) == nil

	switch {
	case w.Status.Healthy == nil:
		probe.Verdict = api.Unknown
	case *w.Status.Healthy:
		probe.Verdict = api.Passing
	default:
		probe.Verdict = api.Failing
		probe.Failure = w.failure()
	}
	probe.Counting = probe.Verdict != api.Failing && w.Status.ConsecutiveFailures > 0
	return probe
}

// owner prefers the owner reference to the label, which holds only a hash of a long name.
func (w *probeWire) owner() string {
	owner := w.Metadata.Labels[api.ProbeOwnerLabel]
	for _, reference := range w.Metadata.OwnerReferences {
		if reference.Kind == "DNSRecord" {
			owner = reference.Name
		}
	}
	return owner
}

func (w *probeWire) interval() time.Duration {
	// This is the default of a DNSRecord's health check.
	const operatorDefault = 5 * time.Minute
	interval, err := time.ParseDuration(w.Spec.Interval)
	if err != nil {
		return operatorDefault
	}
	return min(interval, MaxProbeInterval)
}

// portWire is the fields that a probe and a record's health check have in common.
type portWire struct {
	Port     int    `json:"port"`
	Protocol string `json:"protocol"`
}

func (w *portWire) isHTTPS() bool { return strings.EqualFold(w.Protocol, "HTTPS") }

func (w *portWire) port() int {
	switch {
	case w.Port != 0:
		return w.Port
	case w.isHTTPS():
		return 443
	}
	return 80
}

func (w *probeWire) failure() string {
	switch {
	case w.Status.Status >= 300:
		return fmt.Sprintf("returned %d", w.Status.Status)
	case w.Status.Reason != "":
		return fmt.Sprintf("failed: %.200q", strings.ReplaceAll(w.Status.Reason, `"`, "'"))
	}
	return "failed"
}
