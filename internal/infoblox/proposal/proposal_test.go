package proposal

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheStoredFormOfAProposal(t *testing.T) {
	const stored = `{
		"version": 1, "id": "abc", "installation": "prod", "made": "2025-01-02T03:04:05Z", "holder": "pod_1",
		"changes": [{
			"scope": "example.com", "server": "east.example.com", "group": "east", "action": "disable",
			"members": ["ns1.example.com"], "before": "enabled", "why": "east is unhealthy"
		}],
		"failures": ["cannot list the servers"],
		"previous": {"id": "xyz", "result": "stale"}
	}`
	want := Proposal{
		Version: Version, ID: "abc", Installation: "prod", Holder: "pod_1",
		Made: time.Date(2025, 1, 2, 3, 4, 5, 0, time.UTC),
		Changes: []Change{{
			Scope: "example.com", Server: "east.example.com", Group: "east", Action: Disable,
			Members: []string{"ns1.example.com"}, Before: "enabled", Why: "east is unhealthy",
		}},
		Failures: []string{"cannot list the servers"},
		Previous: Outcome{ID: "xyz", Result: Stale},
	}

	var read Proposal
	require.NoError(t, json.Unmarshal([]byte(stored), &read))
	assert.Equal(t, want, read)
	written, err := json.Marshal(want)
	require.NoError(t, err)
	assert.JSONEq(t, stored, string(written))
}

func TestAPatchOfOneFieldLeavesTheOtherAlone(t *testing.T) {
	var approval, plan ConfigMap
	approval.Data.Approved = "abc"
	plan.Data.Plan = "{}"
	for want, patch := range map[string]ConfigMap{`{"data":{"approved":"abc"}}`: approval, `{"data":{"plan":"{}"}}`: plan} {
		written, err := json.Marshal(patch)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(written))
	}
}

func TestALeaseClaimsOnlyWithAHolderAndTheAnnotation(t *testing.T) {
	for stored, claims := range map[string]bool{
		`{"metadata": {"annotations": {"activegroups/writing": "true"}}, "spec": {"holderIdentity": "pod_1"}}`:  true,
		`{"metadata": {"annotations": {"activegroups/writing": "false"}}, "spec": {"holderIdentity": "pod_1"}}`: false,
		`{"metadata": {"annotations": {"activegroups/writing": "true"}}, "spec": {}}`:                           false,
		`{"spec": {"holderIdentity": "pod_1", "renewTime": "2025-01-02T03:04:05.000006Z"}}`:                     false,
	} {
		var lease Lease
		require.NoError(t, json.Unmarshal([]byte(stored), &lease))
		assert.Equal(t, claims, lease.Claims(), stored)
	}
}
