package state

import (
	"cmp"
	"io"

	"example.com/coredns-activegroups/internal/failover/admit"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

var probes = &kind[*api.Probe]{
	name:     api.Probes.Plural,
	resource: admit.Probes,
	keyIn:    func(probe *api.Probe) *kube.Key { return &probe.Key },
	write:    writeProbe,
	amend:    withCheckedVerdict,
	restore:  restoreProbe,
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

type storedHealthCheck struct {
	Path             string `json:"path,omitempty"`
	Port             int    `json:"port,omitzero"`
	Protocol         string `json:"protocol,omitempty"`
	Interval         string `json:"interval,omitempty"`
	FailureThreshold int    `json:"failureThreshold,omitzero"`
	// Headers says only that the request needs secret headers.
	Headers *struct{} `json:"additionalHeadersRef,omitzero"`
}

func writeProbe(out io.Writer, key kube.Key, probe *api.Probe) error {
	stored := storedProbe{storedHeader: headerOf(key, probe.UID)}
	stored.Metadata.Labels = withoutEmpty(map[string]string{api.ProbeOwnerLabel: probe.Owner})
	stored.Notes = storedNotes{Refusal: probe.Refusal, Failure: probe.Failure, CannotConnect: probe.CannotConnect}
	stored.Spec.Address = probe.Request.Address
	stored.Spec.Hostname = probe.Request.Hostname
	stored.Spec.Insecure = probe.Request.Insecure
	stored.Spec.storedHealthCheck = healthCheckOf(probe)
	if probe.Verdict != api.Unknown {
		stored.Status.Healthy = new(probe.Verdict == api.Passing)
	}
	return writeLine(out, stored)
}

func healthCheckOf(probe *api.Probe) storedHealthCheck {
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

// withCheckedVerdict gives a probe the verdict that we act on. A check of an application that
// hangs takes long to fail, and until then a restart would bring it back on its true probe.
func withCheckedVerdict(cluster string, probe *api.Probe, decided *summary) *api.Probe {
	checked, isOverruled := decided.checked[probeID{cluster, probe.Key}]
	if !isOverruled {
		return probe
	}
	return checked.applyTo(probe)
}

func restoreProbe(probe *api.Probe, notes storedNotes) {
	probe.Refusal = cmp.Or(notes.Refusal, probe.Refusal)
	if probe.Verdict == api.Failing {
		probe.Failure = cmp.Or(notes.Failure, probe.Failure)
		probe.CannotConnect = notes.CannotConnect
	}
}
