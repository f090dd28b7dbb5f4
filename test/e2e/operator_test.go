package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
)

func testOldOperator(e *env) {
	sh := newShell(e)
	check := "check --parent " + e.One.Server.Address
	until := func(want string) {
		e.Until(func() error {
			if output := sh.ag(anyExit, check); !strings.Contains(output, want) {
				return fmt.Errorf("%q is not in:\n%s", want, output)
			}
			return nil
		})
	}

	// This is how the CRD of v0.15 differs.
	const status = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties"
	kubectl(e, "", "patch", "crd", "dnsrecords.kuadrant.io", "--type=json",
		`--patch=[{"op":"remove","path":"`+status+`/group"},{"op":"remove","path":"`+status+`/activeGroups"}]`)
	until("older than v0.16.0")
	var result struct {
		Findings []struct{ Check, Cluster string }
		Skipped  []string
	}
	sh.agJSON(anyExit, check, &result)
	var tooOld []string
	for _, found := range result.Findings {
		if found.Check == "old-operator" {
			tooOld = append(tooOld, found.Cluster)
		}
	}
	assert.Equal(e.T, []string{"demo-01"}, tooOld)
	assert.False(e.T, slices.ContainsFunc(result.Skipped, func(s string) bool { return strings.Contains(s, "old-operator") }))

	// A reader needs no role for it, unless the cluster has taken discovery away.
	kubectl(e, "", "apply", "-f", inRepo("deploy/components/on-call/reader.yaml"))
	kubectl(e, "", "create", "clusterrolebinding", "reader", "--clusterrole=activegroups-reader", "--user=reader")
	check += " --as reader"
	until("older than v0.16.0")
	kubectl(e, "", "delete", "clusterrolebinding", "system:discovery")
	until("Not checked: old-operator: demo-01")
}
