package objecttest

import (
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Record returns a delegated source record with a health check. It is named like its host, and its group like its cluster.
func Record(cluster, host string, addresses ...string) *object.Record {
	record := &object.Record{
		Key: kube.Key{Name: host}, UID: cluster + host, RootHost: host, Group: cluster, OwnerID: "id-" + cluster,
		HasHealthCheck: true, Delegated: true, Accepted: true,
	}
	object.SetEndpoints(record, []object.Endpoint{{Name: host, Type: "A", TTL: 60, Targets: addresses}})
	return record
}

// Probe returns the probe of one address of a Record.
func Probe(host, address string, verdict object.Verdict) *object.Probe {
	return &object.Probe{
		Key: kube.Key{Name: host + address}, UID: host + address, Owner: host, CanStandAlone: true,
		Request: object.ProbeRequest{Address: address, Hostname: host, Port: 80}, Verdict: verdict,
		Interval: 30 * time.Second, FailureThreshold: 2,
	}
}

// SetSite gives one of the clusters a record and a probe for a host.
func (c Clusters) SetSite(cluster, host, address string, verdict object.Verdict) {
	record := Record(cluster, host, address)
	probe := Probe(host, address, verdict)
	c[cluster].Records.Set(record.Key, record)
	c[cluster].Probes.Set(probe.Key, probe)
}
