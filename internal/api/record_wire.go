package api

import (
	"maps"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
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
	text := interner{}
	r := &Record{
		Key:            w.Key(),
		UID:            w.Metadata.UID,
		RootHost:       text.name(w.Spec.RootHost),
		Zone:           text.name(w.Metadata.Labels[ZoneLabel]),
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
		r.Endpoints = make([]Endpoint, len(w.Spec.Endpoints))
		for i := range w.Spec.Endpoints {
			r.Endpoints[i] = w.Spec.Endpoints[i].slim(text)
		}
	}
	// An authoritative record's status decides nothing.
	if !r.Authoritative {
		w.readStatus(r, text)
	}
	return r
}

func (w *recordWire) readStatus(r *Record, text interner) {
	r.Group = w.Status.Group
	r.OwnerID = w.Status.OwnerID
	r.ZoneDomain = text.name(w.Status.ZoneDomainName)
	r.ActiveGroups = SplitGroups(w.Status.ActiveGroups)
	for _, condition := range w.Status.Conditions {
		if condition.Type == "ReadyForDelegation" {
			r.Accepted = condition.Status == "True"
		}
	}
	for _, id := range slices.Sorted(maps.Keys(w.Status.RemoteRecordStatuses)) {
		r.Primaries = append(r.Primaries, Primary{id, SplitGroups(w.Status.RemoteRecordStatuses[id].ActiveGroups)})
	}
}

func (w *endpointWire) slim(text interner) Endpoint {
	e := Endpoint{
		Name: text.name(w.DNSName),
		Type: text.of(strings.ToUpper(w.RecordType)),
		TTL:  w.RecordTTL,
	}
	e.Targets = make([]string, len(w.Targets))
	for i, target := range w.Targets {
		if e.LeadsToAddress() {
			target = CanonicalAddress(target)
		}
		e.Targets[i] = text.of(target)
	}

	routing := Routing{SetID: text.of(w.SetIdentifier)}
	for _, property := range w.ProviderSpecific {
		switch property.Name {
		case "weight":
			routing.Weight = text.of(strings.TrimSpace(property.Value))
		case "geo-code":
			routing.Geo = text.of(strings.ToUpper(strings.TrimSpace(property.Value)))
		}
	}
	if routing != (Routing{}) {
		e.Routing = new(routing)
	}
	return e
}

// interner keeps one copy of each string in a record; most occur several times.
type interner map[string]string

func (in interner) of(s string) string {
	if kept, ok := in[s]; ok {
		return kept
	}
	in[s] = s
	return s
}

func (in interner) name(s string) string {
	if s == "" {
		return ""
	}
	return in.of(dnsutil.Canonical(s))
}
