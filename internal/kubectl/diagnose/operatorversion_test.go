package diagnose

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
)

func TestAnOperatorThatReportsNoGroup(t *testing.T) {
	withStatus := func(fields string) string {
		const document = `{"components":{"schemas":{%q:{"properties":{"status":{"properties":{%s}}}}}}}`
		return fmt.Sprintf(document, recordSchema, fields)
	}
	for name, test := range map[string]struct {
		code                      int
		body, finding, notChecked string
	}{
		"is too old":           {http.StatusOK, withStatus(`"ownerID":{}`), "old-operator", ""},
		"lacks the setting":    {http.StatusOK, withStatus(`"ownerID":{},"group":{}`), "no-group", ""},
		"may not be looked at": {http.StatusForbidden, `{"kind":"Status","message":"forbidden"}`, "no-group", "forbidden"},
		"has no schema":        {http.StatusOK, `{}`, "no-group", "does not describe"},
		"has a broken schema":  {http.StatusOK, `<html>`, "no-group", "invalid character"},
	} {
		t.Run(name, func(t *testing.T) {
			server := fleettest.NewAPI(t)
			server.ServeSite("", "127.0.1.80", true)
			server.HandleFunc("GET "+schemasPath, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(test.code)
				fmt.Fprint(w, test.body)
			})
			f := fleettest.Load(t, server.Cluster(t, "east"))
			c := &checker{Input: Input{Fleet: f}}
			c.checkOperator(t.Context(), f.Find("east"))

			fix := onlyFinding(t, c.Result, test.finding).Fix
			assert.Contains(t, fix, "GROUP=east in the ConfigMap")
			if test.notChecked == "" {
				assert.Empty(t, c.Skipped)
				return
			}
			require.Len(t, c.Skipped, 1)
			assert.Regexp(t, "^old-operator: east: .*"+test.notChecked, c.Skipped[0])
		})
	}
}

func TestARecordWithAGroupShowsThatTheOperatorIsNewEnough(t *testing.T) {
	f := twoSites(t, true)
	c := &checker{Input: Input{Fleet: f}}
	assert.False(t, c.checkOperatorVersion(t.Context(), f.Find("east")))
	assert.Empty(t, c.Skipped, "these servers have no schema, so asking for it would fail")
}
