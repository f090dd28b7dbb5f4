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
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	"example.com/coredns-activegroups/test/grid"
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

// rule is an alert or, if it has no Alert, a recording rule.
type rule struct{ Alert, Expr string }

// shippedRules returns the PrometheusRule as a rule file, and its rules.
func shippedRules(t *testing.T) (file []byte, rules []rule) {
	var resource struct{ Spec json.RawMessage }
	require.NoError(t, yaml.Unmarshal([]byte(readRepo(t, "deploy/components/monitoring/alerts.yaml")), &resource))
	var spec struct{ Groups []struct{ Rules []rule } }
	require.NoError(t, json.Unmarshal(resource.Spec, &spec))
	require.Len(t, spec.Groups, 1, "each rule has to see the results of those before it")
	return resource.Spec, spec.Groups[0].Rules
}

const ruleTestsPath = "test/system/testdata/alerts_test.yaml"

// ruleTest is a part of one of promtool's tests.
type ruleTest struct {
	Inputs []struct{ Series string } `json:"input_series"`
	Checks []struct {
		AlertName string
		Expected  []json.RawMessage `json:"exp_alerts"`
	} `json:"alert_rule_test"`
}

func ruleTests(t *testing.T) []ruleTest {
	var file struct{ Tests []ruleTest }
	require.NoError(t, yaml.Unmarshal([]byte(readRepo(t, ruleTestsPath)), &file))
	return file.Tests
}

func passesPromtool(t *testing.T, tests string) {
	rules, _ := shippedRules(t)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/rules.yaml", rules, 0o600))
	require.NoError(t, os.WriteFile(dir+"/tests.yaml", []byte(tests), 0o600))
	assert.Contains(t, run(t, "promtool", "test", "rules", dir+"/tests.yaml"), "SUCCESS")
}

func TestEachAlertIsTestedAndHasARunbook(t *testing.T) {
	t.Parallel()
	passesPromtool(t, readRepo(t, ruleTestsPath))

	fires, staysQuiet := map[string]bool{}, map[string]bool{}
	for _, test := range ruleTests(t) {
		for _, check := range test.Checks {
			if len(check.Expected) > 0 {
				fires[check.AlertName] = true
			} else {
				staysQuiet[check.AlertName] = true
			}
		}
	}
	require.Len(t, fires, 23)

	_, rules := shippedRules(t)
	for _, r := range rules {
		if r.Alert == "" {
			continue
		}
		assert.True(t, fires[r.Alert], "no test makes %s fire", r.Alert)
		assert.True(t, staysQuiet[r.Alert], "no test keeps %s quiet", r.Alert)
		hasSteps := regexp.MustCompile(`### ` + r.Alert + `\n\n(.+\n)+\n1\. `)
		assert.True(t, hasSteps.MatchString(readRepo(t, "docs/monitoring.md")), "%s has no numbered steps", r.Alert)
	}
}

func TestAFailureOf400HostsIsOneAlertOfEachKind(t *testing.T) {
	t.Parallel()
	var inputs strings.Builder
	for i := range 400 {
		for _, series := range []string{
			`at_risk{instance="1", host="h%d", cluster="b", risk="standby"}`,
			`at_risk{instance="1", host="h%d", cluster="b", risk="one-cluster"}`,
			`latch_waiting{instance="1", scope="h%d", group="b", cause="failure"}`,
			`group_reason{instance="1", scope="h%d", group="a", state="last-resort"}`,
			`drain_ignored{instance="1", scope="h%d"}`,
			`failed_over{instance="1", host="h%d"}`,
			`awaits_person{instance="1", host="h%d", group="b"}`,
			`group_active{instance="1", scope="h%d", group="a"}`,
			`group_active{instance="1", scope="h%d", group="b"}`,
			`group_active{instance="2", scope="h%d", group="a"}`,
		} {
			fmt.Fprintf(&inputs, "{series: 'coredns_activegroups_%s', values: 1x8},", fmt.Sprintf(series, i))
		}
		fmt.Fprintf(&inputs, `{series: 'coredns_activegroups_operator_lag_seconds{instance="1", host="h%d"}', values: 600x8},`, i)
	}
	passesPromtool(t, fmt.Sprintf(`{rule_files: [rules.yaml], tests: [{interval: 1m,
  input_series: [%s {series: 'coredns_activegroups_server_info{instance="1", cluster="a"}', values: 1x8}],
  promql_expr_test: [{expr: 'count(count_over_time(ALERTS{alertstate="firing"}[9m]))', eval_time: 8m,
    exp_samples: [{labels: '{}', value: 9}]}]}]}`, inputs.String()))
}

// breakEverything makes the lab export the series that exist only while something is wrong.
func breakEverything(e *env) {
	echo, db := labtest.Host("echo"), labtest.Host("db")
	e.Healthy(echo)
	e.Healthy(db)
	g := grid.Start(e.T, grid.Owned("lab", echo.Name, e.One.Name), grid.Owned("lab", echo.Name, e.Two.Name))
	e.Reconfigure(lab.Corefile{
		ActiveGroups: "state " + e.Dir,
		Plugins:      fmt.Sprintf("infobloxdtc {\ngrid %s\ninstallation lab\ncredentials %s\n}", g.URL, g.Credentials),
	})
	apply := func(manifest string) {
		for _, c := range e.Both {
			out, err := c.Kubectl(e.T.Context(), manifest, "apply", "-f", "-")
			require.NoError(e.T, err, out)
		}
	}

	// A drain latches db, and is then moved to echo.
	const drain = `{apiVersion: activegroups.internal/v1alpha1, kind: Drain, metadata: {name: work},
  spec: {group: demo-01, hosts: [%s]}}`
	apply(fmt.Sprintf(`{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy, metadata: {name: db, namespace: %s},
  spec: {hosts: [%s], failback: Manual, priority: [[demo-01], [demo-02]], within: 1m}}`, lab.Namespace, db.Name))
	e.UntilServed(db.Name, e.One)
	apply(fmt.Sprintf(drain, db.Name))
	e.UntilServed(db.Name, e.Two)
	apply(fmt.Sprintf(drain, echo.Name))

	// A failure latches ledger.
	ledger := labtest.Host("ledger")
	e.Healthy(ledger)
	apply(fmt.Sprintf(`{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy, metadata: {name: ledger, namespace: %s},
  spec: {hosts: [%s], failback: Manual, priority: [[demo-01], [demo-02]]}}`, lab.Namespace, ledger.Name))
	e.UntilServed(ledger.Name, e.One)
	e.One.App.Fail(ledger.Name)
	e.UntilServed(ledger.Name, e.Two)

	// Only a person may move held, which fails in its first tier.
	held := labtest.Host("held")
	e.Healthy(held)
	apply(fmt.Sprintf(`{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy, metadata: {name: held, namespace: %s},
  spec: {hosts: [%s], failover: Manual, priority: [[demo-01], [demo-02]]}}`, lab.Namespace, held.Name))
	e.UntilServed(held.Name, e.One)
	e.One.App.Fail(held.Name)

	// An operator loses its group and then stops, and echo fails in the cluster that it was drained to.
	e.Two.Operator.Kill()
	e.Two.Operator.Command[slices.Index(e.Two.Operator.Command, "--group=demo-02")] = "--group="
	e.Must(e.Two.StartOperator(e.T.Context()))
	e.Must(e.Publish(labtest.Host("ungrouped")))
	e.Until(func() error {
		body, err := lab.Get("http://" + e.One.Server.MetricsAddress + "/metrics")
		if err == nil && !strings.Contains(body, "ungrouped_records{") {
			return errors.New("no record is ungrouped")
		}
		return err
	})
	e.Two.Operator.Kill()
	e.One.Operator.Kill()
	e.Must(e.Two.SetVerdict(e.Two.ProbeName(echo), false))
	e.UntilServed(echo.Name, e.One)
}

var (
	metricName = regexp.MustCompile(`coredns_\w+`)
	labelValue = regexp.MustCompile(`="[^"]*"`)
)

// testedSelectors returns a selector for each metric of the rule tests, which asks for all of its labels there.
func testedSelectors(t *testing.T) []string {
	var selectors []string
	for _, test := range ruleTests(t) {
		for _, input := range test.Inputs {
			selectors = append(selectors, labelValue.ReplaceAllString(input.Series, `!=""`))
		}
	}
	slices.Sort(selectors)
	return slices.Compact(selectors)
}

// The rule tests show that the rules work on their input. This shows that real servers export such input.
func TestEveryQueryRunsAgainstTheLab(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{})
	breakEverything(e)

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
	untilExists := func(selector string) {
		e.Until(func() error {
			found, err := series(selector)
			if err == nil && found == 0 {
				err = fmt.Errorf("%s does not exist", selector)
			}
			return err
		})
	}

	selectors := testedSelectors(t)
	isFenced := func(selector string) bool { return strings.HasPrefix(selector, "coredns_activegroups_fenced{") }
	for _, selector := range slices.DeleteFunc(slices.Clone(selectors), isFenced) {
		untilExists(selector)
	}
	untilExists("coredns_infobloxdtc_pending_change and on (scope) coredns_activegroups_group_reason")
	e.One.API.Kill()
	e.Two.API.Kill()
	untilExists(selectors[slices.IndexFunc(selectors, isFenced)])

	var queries []string
	_, rules := shippedRules(t)
	for _, r := range rules {
		queries = append(queries, r.Expr)
		for _, metric := range metricName.FindAllString(r.Expr, -1) {
			assert.Contains(t, strings.Join(selectors, " "), metric+"{", "no rule test has this metric")
		}
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	text := readRepo(t, "deploy/components/monitoring/dashboard.json")
	e.Must(json.Unmarshal([]byte(strings.NewReplacer("$__rate_interval", "1m", "$scope", ".+", "$zone", ".+").Replace(text)), &dashboard))
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets[0].Expr)
	}
	require.Greater(t, len(queries), 20)

	for _, query := range queries {
		for _, metric := range metricName.FindAllString(query, -1) {
			untilExists("last_over_time(" + metric + "[1h])")
		}
		_, err := series(query)
		require.NoError(t, err, query)
	}
}
