package diagnose

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
)

const (
	// lowestOperator is the first DNS Operator that has groups.
	lowestOperator = "v0.16.0"
	// schemasPath has the schema of the DNSRecord CRD. By default every user may read it, unlike the CRD itself.
	schemasPath  = "/openapi/v3/apis/kuadrant.io/v1alpha1"
	recordSchema = "io.kuadrant.v1alpha1.DNSRecord"
)

// schema is the part of an OpenAPI schema that names an object's fields.
type schema struct {
	Properties map[string]schema `json:"properties"`
}

// checkOperatorVersion reports whether the operator is known to be too old. An operator
// states its version nowhere in a record, but it comes with a CRD that has the fields it writes.
func (c *checker) checkOperatorVersion(ctx context.Context, cluster *fleet.Cluster) (tooOld bool) {
	if slices.ContainsFunc(cluster.Records, func(record *fleet.Record) bool { return record.Group != "" }) {
		return false
	}
	hasGroup, err := recordSchemaHasGroup(ctx, cluster)
	if err != nil {
		c.skip("old-operator: %s: cannot read the schema of DNSRecords: %v", cluster.Name, err)
		return false
	}
	if hasGroup {
		return false
	}
	c.add(Finding{
		Check:   "old-operator",
		Cluster: cluster.Name,
		Problem: "The DNSRecord CRD has no status.group, so the operator is older than " + lowestOperator +
			" and ignores the TXT",
		Fix: fmt.Sprintf("Upgrade the DNS Operator and its CRDs to %s or later. %s", lowestOperator, setGroup(cluster)),
	})
	return true
}

func recordSchemaHasGroup(ctx context.Context, cluster *fleet.Cluster) (bool, error) {
	body, err := cluster.API.Do(ctx, kube.Request{Path: schemasPath})
	if err != nil {
		return false, err
	}
	var document struct {
		Components struct {
			Schemas map[string]schema `json:"schemas"`
		} `json:"components"`
	}
	if err := json.Unmarshal(body, &document); err != nil {
		return false, err
	}
	status := document.Components.Schemas[recordSchema].Properties["status"].Properties
	if len(status) == 0 {
		return false, errors.New("the API server does not describe their status")
	}
	_, hasGroup := status["group"]
	return hasGroup, nil
}

// setGroup says how to give a cluster's operator its group.
func setGroup(cluster *fleet.Cluster) string {
	return fmt.Sprintf("Set GROUP=%s in the ConfigMap %s/%s, and restart the operator. With OLM, set it in spec.config.env of "+
		"the DNS Operator's Subscription too, because an upgrade resets the ConfigMap.", cluster.Name, operatorNamespace, operatorSettings)
}
