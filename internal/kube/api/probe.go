package api

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// Probes is the DNSHealthCheckProbe resource.
var Probes = &kube.Resource[*Probe]{
	Prefix: kuadrantPrefix, Plural: "dnshealthcheckprobes",
	NewWire: func() kube.Wire[*Probe] { return new(probeWire) },
}

// Verdict is what a probe or a check has found.
type Verdict uint8

// The verdicts.
const (
	Unknown Verdict = iota
	Passing
	Failing
)

// Probe is a DNSHealthCheckProbe.
type Probe struct {
	Key kube.Key
	UID string
	// Owner is the name of the DNSRecord that it belongs to, if any.
	Owner   string
	Request ProbeRequest
	Verdict Verdict
	// Failure completes the sentence "probe 192.0.2.1 ...".
	Failure string
}

// ProbeRequest is the request that a probe makes.
type ProbeRequest struct {
	Address  string
	Hostname string
	Path     string
	Port     int
	HTTPS    bool
	// Insecure is spec.allowInsecureCertificate.
	Insecure bool
	// SecretHeaders is true if the request needs headers that we cannot read.
	SecretHeaders bool
}

// Equal implements kube.Object.
func (p *Probe) Equal(other *Probe) bool { return *p == *other }

// OwnerKey returns the key of the probe's record.
func (p *Probe) OwnerKey() kube.Key { return kube.Key{Namespace: p.Key.Namespace, Name: p.Owner} }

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
func (w *probeWire) Slim() *Probe {
	p := &Probe{
		Key: w.Key(),
		UID: w.Metadata.UID,
		// The label holds only a hash of a long name, so a reference replaces it.
		Owner: w.Metadata.Labels[probeOwnerLabel],
		Request: ProbeRequest{
			Address:       CanonicalAddress(w.Spec.Address),
			Hostname:      dnsutil.Canonical(w.Spec.Hostname),
			Path:          w.Spec.Path,
			HTTPS:         strings.EqualFold(w.Spec.Protocol, "HTTPS"),
			Insecure:      w.Spec.AllowInsecureCertificate,
			SecretHeaders: w.Spec.AdditionalHeadersRef != nil,
		},
	}
	p.Request.Port = cmp.Or(w.Spec.Port, 80)
	if p.Request.HTTPS {
		p.Request.Port = cmp.Or(w.Spec.Port, 443)
	}
	for _, owner := range w.Metadata.OwnerReferences {
		if owner.Kind == "DNSRecord" {
			p.Owner = owner.Name
		}
	}
	switch {
	case w.Status.Healthy == nil:
	case *w.Status.Healthy:
		p.Verdict = Passing
	default:
		p.Verdict, p.Failure = Failing, w.failure()
	}
	return p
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
