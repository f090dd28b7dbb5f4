package api

import "example.com/coredns-activegroups/internal/kube"

// Probes is where the API keeps DNSHealthCheckProbes.
var Probes = kube.Collection{Prefix: kuadrantPrefix, Plural: "dnshealthcheckprobes"}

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
	// CanStandAlone is set if the probe's host name is fit to be a scope, which it
	// becomes where no cluster has a record for that host.
	CanStandAlone bool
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
