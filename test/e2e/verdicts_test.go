package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
)

// publishedVerdicts is the stored format, spelled out so that a change to it shows.
type publishedVerdicts struct {
	Version         int
	LifetimeSeconds float64
}

// verdictsIn returns what each Lease in a cluster holds.
func verdictsIn(e *env, c *lab.Cluster) (all []publishedVerdicts) {
	e.T.Helper()
	var list struct {
		Items []struct{ Metadata lab.Metadata }
	}
	e.Must(c.Call(http.MethodGet, "/apis/coordination.k8s.io/v1/namespaces/"+lab.ServerNamespace+"/leases", nil, &list))
	for _, lease := range list.Items {
		var verdicts publishedVerdicts
		e.Must(json.Unmarshal([]byte(lease.Metadata.Annotations["activegroups/verdicts"]), &verdicts))
		all = append(all, verdicts)
	}
	return all
}

// auditPeers returns the flags that make an API server log each request from another cluster's name server.
func auditPeers(t *testing.T) []string {
	const policy = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["ResponseStarted", "ResponseComplete"],
		"rules": [{"level": "Metadata", "users": ["system:serviceaccount:kuadrant-coredns:activegroups-peer"]}]}`
	path := filepath.Join(t.TempDir(), "audit.json")
	require.NoError(t, os.WriteFile(path, []byte(policy), 0o600))
	return []string{"--audit-policy-file=" + path, "--audit-log-path=-"}
}

func testPublishedVerdicts(e *env) {
	verb := regexp.MustCompile(`"verb":"(\w+)"`)
	for _, c := range e.Both {
		published := verdictsIn(e, c)
		require.Len(e.T, published, 1)
		assert.Equal(e.T, 2, published[0].Version)

		audit := c.API.Log()
		assert.Contains(e.T, audit, `"resource":"leases"`)
		for _, match := range verb.FindAllStringSubmatch(audit, -1) {
			require.Contains(e.T, []string{"get", "list", "watch"}, match[1])
		}
	}
}
