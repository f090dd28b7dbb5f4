package object

import (
	"cmp"
	"fmt"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
)

// recordWire is a DNSRecord as the API server sends it.
type recordWire struct {
	kube.Header
	Spec struct {
		RootHost    string           `json:"rootHost"`
		Delegate    bool             `json:"delegate"`
		HealthCheck *healthCheckWire `json:"healthCheck"`
		Endpoints   []endpointWire   `json:"endpoints"`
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
		RemoteRecordStatuses map[string]primaryWire `json:"remoteRecordStatuses"`
		Endpoints            kube.Skipped           `json:"endpoints"`
	} `json:"status"`
}

// primaryWire is the status that another cluster's operator has written.
type primaryWire struct {
	ActiveGroups string       `json:"activeGroups"`
	Conditions   kube.Skipped `json:"conditions"`
	Endpoints    kube.Skipped `json:"endpoints"`
}

// Slim implements kube.Wire.
func (w *recordWire) Slim() *Record {
	record := &Record{
		Key:            w.Key(),
		UID:            keptName(w.Metadata.UID),
		RootHost:       optionalName(w.Spec.RootHost),
		Zone:           sharedName(optionalName(w.Metadata.Labels[ZoneLabel])),
		Authoritative:  w.Metadata.Labels[AuthoritativeLabel] == "true",
		Deleting:       w.Metadata.DeletionTimestamp != "",
		Delegated:      w.Spec.Delegate,
		HasHealthCheck: w.Spec.HealthCheck != nil,
	}
	endpoints := make([]Endpoint, len(w.Spec.Endpoints))
	for i := range w.Spec.Endpoints {
		endpoints[i] = w.Spec.Endpoints[i].slim()
	}
	admitEndpoints(record, endpoints)
	w.noteMisplacedSettings(record)

	// An authoritative record is only served. It takes no part in a decision.
	if record.Authoritative {
		return record
	}
	w.readAnnotations(record)
	if err := w.checkSourceFields(); err != nil {
		record.Refusals.Source = err.Error()
		return record
	}
	if w.Spec.HealthCheck != nil {
		record.Unprobed = w.Spec.HealthCheck.unprobed(record)
	}
	w.readStatus(record)
	record.Refusals.Source = sourceRefusal(record)
	return record
}

// checkSourceFields applies the limits on the status and the health check.
func (w *recordWire) checkSourceFields() error {
	if err := checkLength("status.ownerID", w.Status.OwnerID, MaxNameBytes); err != nil {
		return err
	}
	if err := checkGroupList(w.Status.ActiveGroups); err != nil {
		return fmt.Errorf("status.activeGroups: %w", err)
	}
	if err := w.checkPrimaries(); err != nil {
		return fmt.Errorf("status.remoteRecordStatuses: %w", err)
	}
	if w.Spec.HealthCheck == nil {
		return nil
	}
	return checkLength("spec.healthCheck.path", w.Spec.HealthCheck.Path, MaxPathBytes)
}

func (w *recordWire) checkPrimaries() error {
	statuses := w.Status.RemoteRecordStatuses
	if err := checkCount("entries", len(statuses), MaxPrimaries); err != nil {
		return err
	}
	for _, id := range sortedIDs(statuses) {
		if err := cmp.Or(checkLength("a cluster's ID", id, MaxNameBytes), checkGroupList(statuses[id].ActiveGroups)); err != nil {
			return err
		}
	}
	return nil
}

func (w *recordWire) readStatus(record *Record) {
	record.Group = sharedName(w.Status.Group)
	record.OwnerID = w.Status.OwnerID
	record.ZoneDomain = optionalName(w.Status.ZoneDomainName)
	if record.ZoneDomain == record.RootHost {
		record.ZoneDomain = record.RootHost // one copy is enough
	}
	record.ActiveGroups = sharedGroups(w.Status.ActiveGroups)
	record.Accepted = record.StopsOperator() && len(w.Status.Conditions) == 0
	for _, condition := range w.Status.Conditions {
		if condition.Type == "ReadyForDelegation" {
			record.Accepted = condition.Status == "True"
		}
	}
	record.Primaries = sharedPrimaries(w.Status.RemoteRecordStatuses)
}

func (w *recordWire) readAnnotations(record *Record) {
	var err error
	record.Drain, err = ParseGroups(w.groupAnnotation(record, DrainAnnotation))
	if err != nil {
		refuseAnnotation(record, DrainAnnotation, err)
	}
	record.Priority, err = ParsePriority(w.groupAnnotation(record, PriorityAnnotation))
	if err != nil {
		refuseAnnotation(record, PriorityAnnotation, err)
	}
	record.Nudge = w.groupAnnotation(record, NudgeAnnotation)
}

// groupAnnotation returns an annotation that lists groups. It refuses one that is past the limits, and returns "".
func (w *recordWire) groupAnnotation(record *Record, name string) string {
	text := w.Metadata.Annotations[name]
	if err := checkGroupList(text); err != nil {
		refuseAnnotation(record, name, err)
		return ""
	}
	return text
}

func refuseAnnotation(record *Record, name string, why error) {
	refused := RefusedAnnotation{Name: name, Why: why.Error()}
	record.Refusals.Annotations = append(record.Refusals.Annotations, refused)
}

// sourceRefusal returns why a record may take no part in a decision, or "".
func sourceRefusal(record *Record) string {
	if record.Refusals.Endpoints != "" {
		return record.Refusals.Endpoints
	}
	if err := checkCount("addresses", len(record.Addresses), MaxAddresses); err != nil {
		return err.Error()
	}
	if record.Group != "" {
		if err := CheckGroup(record.Group); err != nil {
			return "status.group: " + err.Error()
		}
	}
	if err := cmp.Or(dnsutil.CheckName(record.RootHost), checkScope(record.Scope())); err != nil {
		return err.Error()
	}
	return ""
}

// checkScope rejects a scope whose active-groups TXT would have no valid name.
func checkScope(scope string) error { return dnsutil.CheckName(ActiveGroupsPrefix + scope) }

func optionalName(name string) string {
	if name == "" {
		return ""
	}
	return keptName(dnsutil.Canonical(name))
}
