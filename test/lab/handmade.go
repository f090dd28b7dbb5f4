package lab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

// PutAccepted does an operator's part for a host in this cluster: it creates the
// source record, accepts it, and gives it a passing probe. It is for labs whose
// operators are stopped, and for addresses that the operator cannot or must not probe.
func (c *Cluster) PutAccepted(h Host) error {
	if err := c.Put(c.Source(h)); err != nil {
		return err
	}
	const status = `{"status":{"group":%q,"ownerID":%[1]q,"conditions":[
		{"type":"ReadyForDelegation","status":"True","reason":"FinalizersSet","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`
	if err := c.Patch(RecordsPath+"/"+h.RecordName()+"/status", status, c.Name); err != nil {
		return err
	}
	probe := fmt.Sprintf(`{"apiVersion":"kuadrant.io/v1alpha1","kind":"DNSHealthCheckProbe",
		"metadata":{"name":%q,"labels":{"kuadrant.io/health-probes-owner":%q}},
		"spec":{"address":%q,"hostname":%q,"port":%d,"path":"/health","protocol":"HTTP"}}`,
		c.ProbeName(h), h.RecordName(), cmp.Or(h.Address, c.Gateway), h.Name, c.lab.AppPort)
	if err := c.Call(http.MethodPost, ProbesPath, json.RawMessage(probe), nil); err != nil {
		return err
	}
	return c.SetVerdict(c.ProbeName(h), true)
}
