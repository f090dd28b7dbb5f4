package api

import (
	"maps"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

type recordWire struct {
	kube.Header
	Spec struct {
		RootHost    string         `json:"rootHost"`
		Delegate    bool           `json:"delegate"`
		HealthCheck *struct{}      `json:"healthCheck"`
		Endpoints   []endpointWire `json:"endpoints"`
	} `json:"spec"`
	Status struct {
		Group          string `json:"group"`
		OwnerID        string `json:"ownerID"`
		ZoneDomainName string `json:"zoneDomainName"`
		ActiveGroups   string `json:"activeGroups"`
		Conditions     []struct {
			Type   string `json:"type"`
			Status string `json:"status"`
		} `json:"conditions"`
		RemoteRecordStatuses map[string]struct {
			ActiveGroups string `json:"activeGroups"`
		} `json:"remoteRecordStatuses"`
	} `json:"status"`
}

type endpointWire struct {
	DNSName          string   `json:"dnsName"`
	RecordType       string   `json:"recordType"`
	RecordTTL        int64    `json:"recordTTL"`
	SetIdentifier    string   `json:"setIdentifier"`
	Targets          []string `json:"targets"`
	ProviderSpecific []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"providerSpecific"`
}

// Slim implements kube.Wire.
func (w *recordWire) Slim() *Record {
	r := &Record{
		Key:            w.Key(),
		UID:            w.Metadata.UID,
		RootHost:       optionalName(w.Spec.RootHost),
		Zone:           optionalName(w.Metadata.Labels[ZoneLabel]),
		Authoritative:  w.Metadata.Labels[AuthoritativeLabel] == "true",
		Deleting:       w.Metadata.DeletionTimestamp != "",
		Delegated:      w.Spec.Delegate,
		HasHealthCheck: w.Spec.HealthCheck != nil,
		Drain:          w.Metadata.Annotations[DrainAnnotation],
		Priority:       w.Metadata.Annotations[PriorityAnnotation],
		Nudge:          w.Metadata.Annotations[NudgeAnnotation],
	}
	if len(w.Spec.Endpoints) > MaxEndpoints {
		r.Oversize = len(w.Spec.Endpoints)
	} else {
		endpoints := make([]Endpoint, len(w.Spec.Endpoints))
		for i := range w.Spec.Endpoints {
			endpoints[i] = w.Spec.Endpoints[i].slim()
		}
		r.Endpoints = Pack(endpoints...)
	}
	// An authoritative record's status decides nothing.
	if !r.Authoritative {
		w.readStatus(r)
	}
	return r
}

func (w *recordWire) readStatus(r *Record) {
	r.Group = w.Status.Group
	r.OwnerID = w.Status.OwnerID
	r.ZoneDomain = optionalName(w.Status.ZoneDomainName)
	r.ActiveGroups = sharedGroups(w.Status.ActiveGroups)
	for _, condition := range w.Status.Conditions {
		if condition.Type == "ReadyForDelegation" {
			r.Accepted = condition.Status == "True"
		}
	}
	for _, id := range slices.Sorted(maps.Keys(w.Status.RemoteRecordStatuses)) {
		r.Primaries = append(r.Primaries, Primary{id, sharedGroups(w.Status.RemoteRecordStatuses[id].ActiveGroups)})
	}
}

func (w *endpointWire) slim() Endpoint {
	e := Endpoint{
		Name: optionalName(w.DNSName),
		Type: strings.ToUpper(w.RecordType),
		TTL:  w.RecordTTL,
	}
	e.Targets = make([]string, len(w.Targets))
	for i, target := range w.Targets {
		if e.LeadsToAddress() {
			target = CanonicalAddress(target)
		}
		e.Targets[i] = target
	}

	e.Routing.SetID = w.SetIdentifier
	for _, property := range w.ProviderSpecific {
		switch property.Name {
		case "weight":
			e.Routing.Weight = strings.TrimSpace(property.Value)
		case "geo-code":
			e.Routing.Geo = strings.ToUpper(strings.TrimSpace(property.Value))
		}
	}
	return e
}

func optionalName(name string) string {
	if name == "" {
		return ""
	}
	return dnsutil.Canonical(name)
}
