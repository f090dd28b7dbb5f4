package api

import (
	"net"
	"strconv"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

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
	// Interval and FailureThreshold are the probe's own settings.
	Interval         time.Duration
	FailureThreshold int
	// Failure completes the sentence "probe 192.0.2.1 ...".
	Failure string
	Verdict Verdict
	// CannotConnect is set if the probe is false because its address took no connection.
	CannotConnect bool
	// Counting is set while the probe has failed, but not yet often enough for a verdict.
	Counting bool
	// CanStandAlone is set if the probe's host name is fit to be a scope, which it
	// becomes where no cluster has a record for that host.
	CanStandAlone bool
	// Refusal says why the probe is not to be used, if it is not.
	Refusal string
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
	// DefaultPort is set if the probe names no port, so that its Host header has none.
	DefaultPort bool
	// ConnectOnly is set if we can only connect, because the request needs secret headers or there is no probe.
	ConnectOnly bool
}

// Gateway returns the address and port that the request is sent to.
func (r ProbeRequest) Gateway() string {
	return net.JoinHostPort(dnsutil.Display(r.Address), strconv.Itoa(r.Port))
}

// Connect returns the request that only connects to the same gateway.
func (r ProbeRequest) Connect() ProbeRequest {
	return ProbeRequest{Address: r.Address, Port: r.Port, ConnectOnly: true}
}

// Equal implements kube.Object.
func (p *Probe) Equal(other *Probe) bool { return *p == *other }

// OwnerKey returns the key of the probe's record.
func (p *Probe) OwnerKey() kube.Key { return kube.Key{Namespace: p.Key.Namespace, Name: p.Owner} }
