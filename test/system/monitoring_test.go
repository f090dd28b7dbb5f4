package system

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func readRepo(t *testing.T, path string) string {
	data, err := os.ReadFile(filepath.Join(lab.Root(), path))
	require.NoError(t, err)
	return string(data)
}

// run runs a program in the checkout, and returns all that it printed.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = lab.Root()
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s %q:\n%s", program, args, output)
	return strings.TrimSpace(string(output))
}

type alert struct{ Alert, Expr string }

// shippedRules returns the PrometheusRule as a rule file, and its alerts.
func shippedRules(t *testing.T) (file []byte, alerts []alert) {
	var resource struct{ Spec json.RawMessage }
	require.NoError(t, yaml.Unmarshal([]byte(readRepo(t, "deploy/components/monitoring/alerts.yaml")), &resource))
	var rules struct{ Groups []struct{ Rules []alert } }
	require.NoError(t, json.Unmarshal(resource.Spec, &rules))
	return resource.Spec, rules.Groups[0].Rules
}

func TestEachAlertIsTestedAndHasARunbook(t *testing.T) {
	rules, alerts := shippedRules(t)
	dir, tests := t.TempDir(), readRepo(t, "test/system/testdata/alerts_test.yaml")
	require.NoError(t, errors.Join(os.WriteFile(dir+"/rules.yaml", rules, 0o600), os.WriteFile(dir+"/tests.yaml", []byte(tests), 0o600)))
	assert.Contains(t, run(t, "promtool", "test", "rules", dir+"/tests.yaml"), "SUCCESS")

	require.Len(t, alerts, 6)
	for _, a := range alerts {
		assert.Contains(t, tests, "alertname: "+a.Alert)
		assert.Contains(t, readRepo(t, "docs/monitoring.md"), "### "+a.Alert)
	}
}

func TestEveryQueryRunsAgainstTheLab(t *testing.T) {
	e := labtest.Start(t, lab.Options{})
	// Some series exist only while something is wrong: a failed host, drained everywhere, with an operator stopped.
	echo := labtest.Host("echo")
	e.Healthy(echo)
	e.Two.Operator.Kill()
	e.Must(e.One.Annotate(echo.RecordName(), "activegroups/drain", "demo-01,demo-02"))
	e.Must(e.Two.SetVerdict(e.Two.ProbeName(echo), false))
	e.UntilServed(echo.Name, e.One)

	address := e.Address()
	_, err := e.WriteFile("prometheus.yaml", fmt.Sprintf("{global: {scrape_interval: 1s}, scrape_configs: [{job_name: lab, static_configs: [{targets: [%q, %q]}]}]}",
		e.One.Server.MetricsAddress, e.Two.Server.MetricsAddress))
	e.Must(err)
	e.Must(e.NewProcess("prometheus", "prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=tsdb", "--web.listen-address="+address).Start())
	series := func(query string) (int, error) {
		body, err := lab.Get("http://" + address + "/api/v1/query?query=" + url.QueryEscape(query))
		var reply struct {
			Data struct{ Result []json.RawMessage }
		}
		err = errors.Join(err, json.Unmarshal([]byte(body), &reply))
		return len(reply.Data.Result), err
	}

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	text := readRepo(t, "deploy/components/monitoring/dashboard.json")
	e.Must(json.Unmarshal([]byte(strings.NewReplacer("$__rate_interval", "1m", "$scope", ".+", "$zone", ".+").Replace(text)), &dashboard))
	var queries []string
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets[0].Expr)
	}
	_, alerts := shippedRules(t)
	for _, a := range alerts {
		queries = append(queries, a.Expr)
	}
	require.Greater(t, len(queries), 20)

	for _, query := range queries {
		for _, metric := range regexp.MustCompile(`coredns_\w+`).FindAllString(query, -1) {
			e.Until(func() error {
				found, err := series(metric)
				if err == nil && found == 0 {
					err = fmt.Errorf("%s, in %q, does not exist", metric, query)
				}
				return err
			})
		}
		_, err := series(query)
		require.NoError(t, err, query)
	}
}
