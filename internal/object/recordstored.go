package object

import (
	"cmp"
	"io"
	"net/netip"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/coredns-activegroups/internal/kube"
)

// unknownTime is stored for a record that is being deleted. Only its presence counts.
const unknownTime = "1970-01-01T00:00:00Z"

type storedRecord struct {
	storedHeader
	Spec struct {
		RootHost    string             `json:"rootHost"`
		Delegate    bool               `json:"delegate,omitzero"`
		HealthCheck *storedHealthCheck `json:"healthCheck,omitzero"`
		Endpoints   storedEndpoints    `json:"endpoints,omitempty"` //nolint:modernize // This JSON package omits whatever is encoded as an empty list.
	} `json:"spec"`
	Status storedStatus `json:"status"`
}

type storedEndpoint struct {
	Name       string           `json:"dnsName"`
	Type       string           `json:"recordType"`
	TTL        int64            `json:"recordTTL,omitzero"`
	SetID      string           `json:"setIdentifier,omitempty"`
	Targets    []string         `json:"targets"`
	Properties []storedProperty `json:"providerSpecific,omitempty"`
}

type storedProperty struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type storedStatus struct {
	Group        string                   `json:"group,omitempty"`
	OwnerID      string                   `json:"ownerID,omitempty"`
	ZoneDomain   string                   `json:"zoneDomainName,omitempty"`
	ActiveGroups string                   `json:"activeGroups,omitempty"`
	Conditions   []storedCondition        `json:"conditions,omitempty"`
	Primaries    map[string]storedPrimary `json:"remoteRecordStatuses,omitempty"`
}

type storedCondition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

type storedPrimary struct {
	ActiveGroups string `json:"activeGroups"`
}

func writeRecord(out io.Writer, key kube.Key, record *Record) error {
	stored := storedRecord{storedHeader: headerOf(key, record.UID), Status: statusOf(record)}
	stored.Notes = storedNotes{Refusal: record.Refusals.Source, EndpointsRefusal: record.Refusals.Endpoints}
	stored.Metadata.Labels = withoutEmpty(map[string]string{ZoneLabel: record.Zone})
	if record.Authoritative {
		stored.Metadata.Labels[AuthoritativeLabel] = "true"
	}
	stored.Metadata.Annotations = annotationsOf(record)
	if record.Deleting {
		stored.Metadata.Deleted = unknownTime
	}
	stored.Spec.RootHost = record.RootHost
	stored.Spec.Delegate = record.Delegated
	stored.Spec.Endpoints = storedEndpoints{record}
	switch {
	case record.Unprobed != nil:
		stored.Spec.HealthCheck = new(healthCheckOf(record.Unprobed))
	case record.HasHealthCheck:
		stored.Spec.HealthCheck = new(storedHealthCheck)
	}
	return WriteLine(out, stored)
}

func annotationsOf(record *Record) map[string]string {
	tiers := make([]string, len(record.Priority))
	for i, tier := range record.Priority {
		tiers[i] = strings.Join(tier, ",")
	}
	return withoutEmpty(map[string]string{
		DrainAnnotation:    strings.Join(record.Drain, ","),
		PriorityAnnotation: strings.Join(tiers, " "),
		NudgeAnnotation:    record.Nudge,
	})
}

func statusOf(record *Record) storedStatus {
	if record.Authoritative {
		return storedStatus{}
	}
	accepted := storedCondition{Type: "ReadyForDelegation", Status: "False"}
	if record.Accepted {
		accepted.Status = "True"
	}
	status := storedStatus{
		Group:        record.Group,
		OwnerID:      record.OwnerID,
		ZoneDomain:   record.ZoneDomain,
		ActiveGroups: strings.Join(record.ActiveGroups, ","),
		Conditions:   []storedCondition{accepted},
		Primaries:    make(map[string]storedPrimary, len(record.Primaries)),
	}
	for _, primary := range record.Primaries {
		groups := status.ActiveGroups
		if !slices.Equal(primary.ActiveGroups, record.ActiveGroups) {
			groups = strings.Join(primary.ActiveGroups, ",")
		}
		status.Primaries[primary.ClusterID] = storedPrimary{ActiveGroups: groups}
	}
	return status
}

// storedEndpoints is a record's endpoints, as a list of storedEndpoint.
type storedEndpoints struct{ record *Record }

// MarshalJSONTo implements jsonv2.MarshalerTo. It fills one storedEndpoint again and again,
// because a list of them for each record makes enough garbage to delay failovers.
func (s storedEndpoints) MarshalJSONTo(out *jsontext.Encoder) error {
	if s.record.HasEndpoints && s.record.Endpoints.Empty() {
		return jsonv2.MarshalEncode(out, endpointsOfTrimmed(s.record))
	}
	if err := out.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	var stored storedEndpoint
	for e := range s.record.Endpoints.All() {
		stored = storedEndpoint{
			Name: e.Name, Type: e.Type, TTL: e.TTL, SetID: e.Routing.SetID, Targets: e.Targets, Properties: stored.Properties[:0],
		}
		if e.Routing.Weight != "" {
			stored.Properties = append(stored.Properties, storedProperty{Name: "weight", Value: e.Routing.Weight})
		}
		if e.Routing.Geo != "" {
			stored.Properties = append(stored.Properties, storedProperty{Name: "geo-code", Value: e.Routing.Geo})
		}
		if err := jsonv2.MarshalEncode(out, &stored); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndArray)
}

// endpointsOfTrimmed is for a record that no zone of ours serves, of which only the addresses
// were kept. It returns endpoints that lead to those addresses. Reading trims them off again.
func endpointsOfTrimmed(record *Record) []storedEndpoint {
	if len(record.Addresses) == 0 {
		return []storedEndpoint{{Name: record.RootHost, Type: "TXT", Targets: []string{"not stored"}}}
	}
	stored := make([]storedEndpoint, len(record.Addresses))
	for i, address := range record.Addresses {
		stored[i] = storedEndpoint{
			Name: record.RootHost, Type: typeFor(address), TTL: int64(record.AddressTTL), Targets: []string{address},
		}
	}
	return stored
}

func typeFor(address string) string {
	ip, err := netip.ParseAddr(address)
	switch {
	case err != nil:
		return "CNAME"
	case ip.Is4():
		return "A"
	}
	return "AAAA"
}

func restoreRecord(record *Record, notes storedNotes) {
	record.Refusals.Source = cmp.Or(notes.Refusal, record.Refusals.Source)
	record.Refusals.Endpoints = cmp.Or(notes.EndpointsRefusal, record.Refusals.Endpoints)
}
