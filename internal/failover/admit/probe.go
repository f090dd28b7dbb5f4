package admit

import (
	"fmt"
	"strings"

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
		Address                  string    `json:"address"`
		Hostname                 string    `json:"hostname"`
		Path                     string    `json:"path"`
		Port                     int       `json:"port"`
		Protocol                 string    `json:"protocol"`
		AllowInsecureCertificate bool      `json:"allowInsecureCertificate"`
		AdditionalHeadersRef     *struct{} `json:"additionalHeadersRef"`
	} `json:"spec"`
	Status struct {
		Healthy *bool  `json:"healthy"`
		Status  int    `json:"status"`
		Reason  string `json:"reason"`
	} `json:"status"`
}

// Slim implements kube.Wire.
func (w *probeWire) Slim() *api.Probe {
	probe := &api.Probe{
		Key:   w.Key(),
		UID:   w.Metadata.UID,
		Owner: w.owner(),
		Request: api.ProbeRequest{
			Address:       api.CanonicalAddress(w.Spec.Address),
			Hostname:      dnsutil.Canonical(w.Spec.Hostname),
			Path:          w.Spec.Path,
			Port:          w.port(),
			HTTPS:         w.isHTTPS(),
			Insecure:      w.Spec.AllowInsecureCertificate,
			SecretHeaders: w.Spec.AdditionalHeadersRef != nil,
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

func (w *probeWire) isHTTPS() bool { return strings.EqualFold(w.Spec.Protocol, "HTTPS") }

func (w *probeWire) port() int {
	switch {
	case w.Spec.Port != 0:
		return w.Spec.Port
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
