package lab

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
)

// builderRequest is what bin/build-endpoints reads.
type builderRequest struct {
	Host, Gateway string
	Addresses     []string
	LoadBalancing *loadBalancing
}

type loadBalancing struct {
	ID, Geo      string
	Weight       int
	IsDefaultGeo bool
}

// BuiltSource is Source with the endpoints that the operator's own builder makes for a
// Gateway with these addresses. The Gateway is named like the record.
func (c *Cluster) BuiltSource(h Host, addresses ...string) (Record, error) {
	request := builderRequest{Host: h.Name, Gateway: h.RecordName(), Addresses: addresses}
	if !h.Simple {
		request.LoadBalancing = &loadBalancing{ID: c.Name, Geo: cmp.Or(h.Geo, "GEO-NA"), Weight: 100, IsDefaultGeo: !h.NotDefault}
	}
	input, err := json.Marshal(request)
	if err != nil {
		return Record{}, err
	}
	cmd := exec.Command(Bin("build-endpoints"))
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return Record{}, fmt.Errorf("building the endpoints of %s: %w", h.Name, err)
	}
	record := c.Source(h)
	record.Spec.Endpoints = nil
	err = json.Unmarshal(output, &record.Spec.Endpoints)
	return record, err
}
