package object

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
)

// Probes is the kind DNSHealthCheckProbe. Its quota has room for 10,000 hosts in one namespace, each with a few addresses.
var Probes = &Kind[*Probe]{
	Resource: &kube.Resource[*Probe]{
		Collection: kube.Collection{Prefix: kuadrantPrefix, Plural: "dnshealthcheckprobes"},
		NewWire:    func() kube.Wire[*Probe] { return new(probeWire) },
		Quota: &kube.Quota[*Probe]{
			BytesIfLarge: probeBytesIfLarge,
			SlotBytes:    2 << 10,
			Host:         func(probe *Probe) string { return probe.Request.Hostname },
			Ordinary:     kube.Allowance{Namespace: 50_000, Cluster: 120_000},
			Large:        kube.Allowance{Namespace: 4 << 20, Cluster: 8 << 20},
		},
	},
	KeyIn:   func(probe *Probe) *kube.Key { return &probe.Key },
	Store:   writeProbe,
	restore: restoreProbe,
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
	// OfPolicy is set for no object of the operator's, but a policy's own health check. It never has a verdict.
	OfPolicy bool
	// Replaces is then the operator's probe of the same address, if there is one.
	Replaces *Probe
	// Refusal says why the probe is not to be used, if it is not.
	Refusal string
}

// ProbeRequest is the request that a probe makes.
type ProbeRequest struct {
	Address  string
	Hostname string
	// Path is the service's name for GRPC.
	Path string
	// Statuses is set only for a policy's own check, which follows no redirect.
	Statuses Statuses
	Port     int
	// HTTPS says whether TLS is used, for GRPC too.
	HTTPS, GRPC bool
	// Insecure is spec.allowInsecureCertificate.
	Insecure bool
	// DefaultPort is set if the probe names no port, so that its Host header has none.
	DefaultPort bool
	// ConnectOnly is set if we can only connect, because the request needs secret headers, there is no probe, or a policy asks for TCP.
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

// Compare orders requests, and returns 0 only for equal ones.
func (r *ProbeRequest) Compare(other *ProbeRequest) int {
	// Most requests differ in their host names, and need no more comparing.
	if order := strings.Compare(r.Hostname, other.Hostname); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(r.Address, other.Address), cmp.Compare(r.Port, other.Port),
		strings.Compare(r.Path, other.Path), cmp.Compare(r.Statuses, other.Statuses), cmp.Compare(r.flags(), other.flags()))
}

func (r *ProbeRequest) flags() (bits int) {
	for i, isSet := range [...]bool{r.HTTPS, r.GRPC, r.Insecure, r.DefaultPort, r.ConnectOnly} {
		if isSet {
			bits |= 1 << i
		}
	}
	return bits
}

// Equal implements kube.Object.
func (p *Probe) Equal(other *Probe) bool { return *p == *other }

// OwnerKey returns the key of the probe's record.
func (p *Probe) OwnerKey() kube.Key { return kube.Key{Namespace: p.Key.Namespace, Name: p.Owner} }

type probeWire struct {
	kube.Header
	Spec struct {
		Address  string `json:"address"`
		Hostname string `json:"hostname"`
		healthCheckWire
		AllowInsecureCertificate bool `json:"allowInsecureCertificate"`
	} `json:"spec"`
	Status struct {
		Healthy             *bool  `json:"healthy"`
		ConsecutiveFailures int    `json:"consecutiveFailures"`
		Status              int    `json:"status"`
		Reason              string `json:"reason"`
	} `json:"status"`
}

// Slim implements kube.Wire.
func (w *probeWire) Slim() *Probe {
	probe := w.Spec.probe()
	probe.Key = w.Key()
	probe.UID = keptName(w.Metadata.UID)
	probe.Owner = keptName(w.owner())
	probe.Request.Address = sharedName(CanonicalAddress(w.Spec.Address))
	probe.Request.Hostname = keptName(dnsutil.Canonical(w.Spec.Hostname))
	probe.Request.Insecure = w.Spec.AllowInsecureCertificate
	probe.CanStandAlone = checkScope(probe.Request.Hostname) == nil
	if err := w.checkLengths(); err != nil {
		probe.Request.Path = ""
		probe.Refusal = err.Error()
		return probe
	}

	switch {
	case w.Status.Healthy == nil:
		probe.Verdict = Unknown
	case *w.Status.Healthy:
		probe.Verdict = Passing
	default:
		probe.Verdict = Failing
		probe.Failure = w.failure()
		probe.CannotConnect = w.failedToConnect(probe.Request)
	}
	probe.Counting = probe.Verdict != Failing && w.Status.ConsecutiveFailures > 0
	return probe
}

func (w *probeWire) checkLengths() error {
	return cmp.Or(
		checkLength("spec.address", w.Spec.Address, MaxNameBytes),
		checkLength("spec.hostname", w.Spec.Hostname, MaxNameBytes),
		checkLength("spec.path", w.Spec.Path, MaxPathBytes),
		checkLength("its owner's name", w.owner(), MaxNameBytes),
	)
}

// owner prefers the owner reference to the label, which holds only a hash of a long name.
func (w *probeWire) owner() string {
	owner := w.Metadata.Labels[ProbeOwnerLabel]
	for _, reference := range w.Metadata.OwnerReferences {
		if reference.Kind == "DNSRecord" {
			owner = reference.Name
		}
	}
	return owner
}

// failedToConnect reads the reason, which has the error of Go's dialer: "dial tcp ADDRESS:PORT: ...".
// After a redirect that may name another address, which says nothing about this gateway.
func (w *probeWire) failedToConnect(request ProbeRequest) bool {
	_, dialled, found := strings.Cut(w.Status.Reason, "dial tcp ")
	_, err := netip.ParseAddr(request.Address)
	gatewayHasName := err != nil
	return found && (gatewayHasName || strings.HasPrefix(dialled, request.Gateway()+":"))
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

// probeBytesIfLarge counts the path, because the limits on its other fields keep a probe small.
func probeBytesIfLarge(probe *Probe) int {
	const ordinaryPathBytes = 1 << 10
	return ifOver(len(probe.Request.Path), ordinaryPathBytes)
}

type storedProbe struct {
	storedHeader
	Spec struct {
		Address  string `json:"address"`
		Hostname string `json:"hostname"`
		Insecure bool   `json:"allowInsecureCertificate,omitzero"`
		storedHealthCheck
	} `json:"spec"`
	Status struct {
		Healthy *bool `json:"healthy,omitzero"`
	} `json:"status"`
}

func writeProbe(out io.Writer, key kube.Key, probe *Probe) error {
	stored := storedProbe{storedHeader: headerOf(key, probe.UID)}
	stored.Metadata.Labels = withoutEmpty(map[string]string{ProbeOwnerLabel: probe.Owner})
	stored.Notes = storedNotes{Refusal: probe.Refusal, Failure: probe.Failure, CannotConnect: probe.CannotConnect}
	stored.Spec.Address = probe.Request.Address
	stored.Spec.Hostname = probe.Request.Hostname
	stored.Spec.Insecure = probe.Request.Insecure
	stored.Spec.storedHealthCheck = healthCheckOf(probe)
	if probe.Verdict != Unknown {
		stored.Status.Healthy = new(probe.Verdict == Passing)
	}
	return WriteLine(out, stored)
}

func restoreProbe(probe *Probe, notes storedNotes) {
	probe.Refusal = cmp.Or(notes.Refusal, probe.Refusal)
	if probe.Verdict == Failing {
		probe.Failure = cmp.Or(notes.Failure, probe.Failure)
		probe.CannotConnect = notes.CannotConnect
	}
}
