package lab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
)

// The collections in the lab's namespace.
const (
	RecordsPath = "/apis/kuadrant.io/v1alpha1/namespaces/" + Namespace + "/dnsrecords"
	ProbesPath  = "/apis/kuadrant.io/v1alpha1/namespaces/" + Namespace + "/dnshealthcheckprobes"
)

// Metadata is an object's metadata.
type Metadata struct {
	Namespace       string            `json:"namespace,omitempty"`
	Name            string            `json:"name"`
	UID             string            `json:"uid,omitempty"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	DeletedAt       string            `json:"deletionTimestamp,omitempty"`
}

// Secret is a Secret.
type Secret struct {
	Metadata   Metadata          `json:"metadata"`
	Type       string            `json:"type,omitempty"`
	StringData map[string]string `json:"stringData"`
}

// Record is a DNSRecord.
type Record struct {
	APIVersion string       `json:"apiVersion"`
	Kind       string       `json:"kind"`
	Metadata   Metadata     `json:"metadata"`
	Spec       RecordSpec   `json:"spec"`
	Status     RecordStatus `json:"status,omitzero"`
}

// RecordSpec is a DNSRecord's spec.
type RecordSpec struct {
	RootHost    string       `json:"rootHost"`
	Delegate    bool         `json:"delegate,omitempty"`
	Endpoints   []Endpoint   `json:"endpoints"`
	HealthCheck *HealthCheck `json:"healthCheck,omitempty"`
}

// RecordStatus is the part of a DNSRecord's status that tests read.
type RecordStatus struct {
	ActiveGroups string `json:"activeGroups"`
	OwnerID      string `json:"ownerID"`
	Conditions   []struct{ Type, Status string }
	Remotes      map[string]struct{ ActiveGroups string } `json:"remoteRecordStatuses"`
}

// Condition returns the status of a condition, or "".
func (s RecordStatus) Condition(name string) string {
	for _, condition := range s.Conditions {
		if condition.Type == name {
			return condition.Status
		}
	}
	return ""
}

// Endpoint is an entry of spec.endpoints.
type Endpoint struct {
	Name       string     `json:"dnsName"`
	Type       string     `json:"recordType"`
	TTL        int        `json:"recordTTL,omitempty"`
	Targets    []string   `json:"targets"`
	SetID      string     `json:"setIdentifier,omitempty"`
	Properties []Property `json:"providerSpecific,omitempty"`
}

// Property is a provider-specific property.
type Property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// HealthCheck is a DNSRecord's health check.
type HealthCheck struct {
	Protocol         string `json:"protocol"`
	Port             int    `json:"port"`
	Path             string `json:"path"`
	Interval         string `json:"interval"`
	FailureThreshold int    `json:"failureThreshold"`
}

// Host describes a host as a DNSPolicy would. Its zero fields give the reference
// deployment: delegated, load-balanced in GEO-NA, and checked.
type Host struct {
	// Name is the full name, and may be a wildcard.
	Name string
	// Record names the source record, where a cluster has several for the host.
	Record string
	// Address defaults to the cluster's gateway. It may be a host name.
	Address string
	Geo     string
	// NotDefault leaves out the entry for clients that match no region.
	NotDefault bool
	// Simple is a plain address with no chain.
	Simple                 bool
	Unchecked, Undelegated bool
	Interval               string
	FailureThreshold       int
	AddressTTL             int
}

// RecordName returns the name of the host's source record.
func (h Host) RecordName() string {
	return cmp.Or(h.Record, strings.NewReplacer("*", "wildcard", "."+Zone, "").Replace(h.Name))
}

// Source returns the source record that a DNSPolicy would make in this cluster.
func (c *Cluster) Source(h Host) Record {
	record := NewRecord(h.RecordName(), h.Name)
	record.Spec.Delegate = !h.Undelegated
	if !h.Unchecked {
		record.Spec.HealthCheck = &HealthCheck{"HTTP", c.lab.AppPort, "/health", cmp.Or(h.Interval, "500ms"), cmp.Or(h.FailureThreshold, 1)}
	}

	address, ttl := cmp.Or(h.Address, c.Gateway), cmp.Or(h.AddressTTL, 60)
	leaf := Endpoint{Name: h.Name, Type: "CNAME", TTL: ttl, Targets: []string{address}}
	if ip, err := netip.ParseAddr(address); err == nil && ip.Is4() {
		leaf.Type = "A"
	} else if err == nil {
		leaf.Type = "AAAA"
	}
	if h.Simple {
		record.Spec.Endpoints = []Endpoint{leaf}
		return record
	}

	geo := cmp.Or(h.Geo, "GEO-NA")
	balancer := "klb." + strings.TrimPrefix(h.Name, "*.")
	region, site := strings.ToLower(geo)+"."+balancer, c.Name+"."+balancer
	leaf.Name = site
	if leaf.Type == "CNAME" {
		site = address
	} else {
		record.Spec.Endpoints = append(record.Spec.Endpoints, leaf)
	}
	record.Spec.Endpoints = append(record.Spec.Endpoints,
		Endpoint{h.Name, "CNAME", 300, []string{balancer}, "", nil},
		Endpoint{region, "CNAME", ttl, []string{site}, site, []Property{{"weight", "100"}}},
		Endpoint{balancer, "CNAME", 300, []string{region}, geo, []Property{{"geo-code", geo}}})
	if !h.NotDefault {
		record.Spec.Endpoints = append(record.Spec.Endpoints, Endpoint{balancer, "CNAME", 300, []string{region}, "default", []Property{{"geo-code", "*"}}})
	}
	return record
}

// NewRecord returns a DNSRecord in the lab's namespace.
func NewRecord(name, rootHost string, endpoints ...Endpoint) Record {
	return Record{
		APIVersion: "kuadrant.io/v1alpha1", Kind: "DNSRecord",
		Metadata: Metadata{Namespace: Namespace, Name: name},
		Spec:     RecordSpec{RootHost: rootHost, Endpoints: endpoints},
	}
}

// ZoneRecord returns a record that is served as it stands, like an authoritative one.
func ZoneRecord(name, rootHost string, endpoints ...Endpoint) Record {
	record := NewRecord(name, rootHost, endpoints...)
	record.Metadata.Labels = map[string]string{"kuadrant.io/coredns-zone-name": Zone, "kuadrant.io/authoritative-record": "true"}
	return record
}

// Put creates a record, or changes its spec.
func (c *Cluster) Put(record Record) error {
	return c.put(strings.Replace(RecordsPath, Namespace, record.Metadata.Namespace, 1), record.Metadata.Name, record)
}

// PutSecret creates or changes a Secret.
func (c *Cluster) PutSecret(secret Secret) error {
	return c.put("/api/v1/namespaces/"+secret.Metadata.Namespace+"/secrets", secret.Metadata.Name, secret)
}

func (c *Cluster) put(collection, name string, object any) error {
	err := c.Call(http.MethodPost, collection, object, nil)
	if err != nil && strings.Contains(err.Error(), "AlreadyExists") {
		return c.Call(http.MethodPatch, collection+"/"+name, object, nil)
	}
	return err
}

// Publish creates a host's source record in every cluster.
func (l *Lab) Publish(h Host) error {
	for _, c := range l.Clusters {
		if err := c.Put(c.Source(h)); err != nil {
			return err
		}
	}
	return nil
}

// Record returns a record in the lab's namespace.
func (c *Cluster) Record(name string) (record Record, err error) {
	err = c.Call(http.MethodGet, RecordsPath+"/"+name, nil, &record)
	return record, err
}

// Patch applies a merge patch.
func (c *Cluster) Patch(path, format string, args ...any) error {
	return c.Call(http.MethodPatch, path, json.RawMessage(fmt.Sprintf(format, args...)), nil)
}

// Annotate sets an annotation on a record or, with an empty value, removes it.
func (c *Cluster) Annotate(record, key, value string) error {
	text := "null"
	if value != "" {
		text = fmt.Sprintf("%q", value)
	}
	return c.Patch(RecordsPath+"/"+record, `{"metadata":{"annotations":{%q:%s}}}`, key, text)
}

// SetVerdict writes a probe's status as the operator would.
func (c *Cluster) SetVerdict(probe string, healthy bool) error {
	status := http.StatusOK
	if !healthy {
		status = http.StatusServiceUnavailable
	}
	return c.Patch(ProbesPath+"/"+probe+"/status", `{"status":{"healthy":%t,"status":%d}}`, healthy, status)
}

// ProbeName returns the name that the operator gives a host's probe in this cluster.
func (c *Cluster) ProbeName(h Host) string {
	return h.RecordName() + "-" + strings.ReplaceAll(cmp.Or(h.Address, c.Gateway), ":", "-")
}
