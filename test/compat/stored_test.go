package compat

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/test/grid"
	"example.com/coredns-activegroups/test/lab"
)

const (
	secretsPath    = "/api/v1/namespaces/kuadrant-coredns/secrets"
	configMapsPath = "/api/v1/namespaces/kuadrant-coredns/configmaps"
	leasesPath     = "/apis/coordination.k8s.io/v1/namespaces/kuadrant-coredns/leases"
	configMapPath  = configMapsPath + "/activegroups-dtc"
	leasePath      = leasesPath + "/activegroups-dtc"
)

// stored returns an object as release 346e656 wrote it, less the metadata that the API server adds.
func stored(e *env, name string) json.RawMessage {
	e.T.Helper()
	return json.RawMessage(readFile(e.T, filepath.Join("testdata/stored", name)))
}

func storedConfigMap(e *env, name string) (configMap corev1.ConfigMap) {
	e.T.Helper()
	e.Must(json.Unmarshal(stored(e, name), &configMap))
	return configMap
}

// storedSecret returns the stored peer Secret for demo-02. Its kubeconfig is in
// a file of its own, with variables for the three values that differ in each lab.
func storedSecret(e *env) (secret corev1.Secret) {
	e.T.Helper()
	token, err := e.Two.Token(lab.PeerAccount, 24*time.Hour)
	e.Must(err)
	values := map[string]string{
		"ADDRESS": e.Two.APIAddress,
		"CA":      base64.StdEncoding.EncodeToString([]byte(readFile(e.T, e.Two.CertFile()))),
		"TOKEN":   token,
	}
	kubeconfig := readFile(e.T, "testdata/stored/peer-secret.kubeconfig")
	e.Must(json.Unmarshal(stored(e, "peer-secret.json"), &secret))
	secret.Data["kubeconfig"] = []byte(os.Expand(kubeconfig, func(name string) string { return values[name] }))
	return secret
}

func putStoredObjects(e *env) {
	e.Must(e.One.Call(http.MethodPost, secretsPath, storedSecret(e), nil))
	e.Must(e.One.Call(http.MethodPost, configMapsPath, stored(e, "configmap-proposed.json"), nil))
	e.Must(e.One.Call(http.MethodPost, leasesPath, stored(e, "lease-held.json"), nil))
	e.Must(e.Two.Call(http.MethodPost, leasesPath, stored(e, "lease-given-up.json"), nil))
}

// renewLease does what the release's writer does each second while it lives.
func renewLease(e *env, c *lab.Cluster) {
	e.T.Helper()
	e.Must(c.Patch(leasePath, `{"spec":{"renewTime":%q}}`, time.Now().UTC().Format(metav1.RFC3339Micro)))
}

func configMapData(e *env) map[string]string {
	e.T.Helper()
	var configMap corev1.ConfigMap
	e.Must(e.One.Call(http.MethodGet, configMapPath, nil, &configMap))
	return configMap.Data
}

func planID(e *env, plan string) string {
	e.T.Helper()
	var parsed struct{ ID string }
	e.Must(json.Unmarshal([]byte(plan), &parsed))
	return parsed.ID
}

// testStoredPlan plays the release's writer for today's command line.
func testStoredPlan(e *env) {
	c := newCLI(e)
	plan := storedConfigMap(e, "configmap-proposed.json").Data["plan"]
	renewLease(e, e.One)

	// The stored plan has a failure, which the exit code reports.
	shown := c.facts(exitFindings, "dtc plan")
	requireReleased(e.T, "json/dtc-plan.txt", shown)
	e.Must(containsAll(withPrefix("plans[].", shown), jsonFacts(e.T, plan)))
	c.run(exitFailed, bothAsJSON+"dtc approve another")

	id := planID(e, plan)
	approval := make(chan result, 1)
	go func() { approval <- c.try(bothAsJSON + "dtc approve " + id) }()
	e.Until(func() error {
		if got := configMapData(e)["approved"]; got != id {
			return fmt.Errorf("the ConfigMap approves %q, not %q", got, id)
		}
		return nil
	})
	e.Must(e.One.Call(http.MethodPut, configMapPath, stored(e, "configmap-applied.json"), nil))
	got := <-approval
	require.Equal(e.T, exitDone, got.code, got.stderr)
	requireReleased(e.T, "json/dtc-approve.txt", jsonFacts(e.T, got.stdout))
}

func testStoredSecret(e *env) {
	e.UntilSight(e.One.Server, e.Two, true)
	e.UntilServed(echo.Name, e.Both...)

	assert.Contains(e.T, newCLI(e).facts(exitDone, "peer renew"), `secrets[].action = "renewed"`)
	e.Until(func() error {
		left, err := e.One.Server.Metric(`coredns_activegroups_token_expiry_seconds{cluster="demo-02"`)
		if err == nil && left < (29*24*time.Hour).Seconds() {
			return fmt.Errorf("the server's token has only %v s left", left)
		}
		return err
	})
}

// testStoredLeases is an upgrade: today's server waits for the release's writers to give way.
func testStoredLeases(e *env, g *grid.Grid) {
	var held struct {
		Spec struct{ HolderIdentity string }
	}
	e.Must(json.Unmarshal(stored(e, "lease-held.json"), &held))
	untilWaitingFor := func(name string, holders ...*lab.Cluster) {
		e.Until(func() error {
			for _, c := range holders {
				e.Must(c.Call(http.MethodPatch, leasePath, stored(e, "lease-held.json"), nil))
				renewLease(e, c)
			}
			facts := statusFacts(e, e.One.Server)
			role := strings.Join(withPrefix("dtc[].role = ", facts), "")
			if !strings.Contains(role, name) || !slices.Contains(facts, "dtc[].writer = false") {
				return fmt.Errorf("the server does not wait for %s; its role is %s", name, role)
			}
			return nil
		})
	}

	untilWaitingFor(held.Spec.HolderIdentity, e.Both...)
	e.Must(e.One.Call(http.MethodPatch, leasePath, stored(e, "lease-given-up.json"), nil))
	untilWaitingFor(e.Two.Name, e.Two)
	e.Must(e.Two.Call(http.MethodPatch, leasePath, stored(e, "lease-given-up.json"), nil))
	e.UntilMetric(e.One.Server, "coredns_infobloxdtc_writer", 1)

	// The release's servers and command line have to understand what today's writer stores.
	requireReleased(e.T, "json/lease.txt", jsonFacts(e.T, get(e, e.One, leasePath)))
	untilReleased(e, "json/plan.txt", func() []string { return jsonFacts(e.T, configMapData(e)["plan"]) })
	assert.Empty(e.T, g.History(), "the stored approval is for another writer's plan")
}

// testNewPlan approves today's plan as the release's command line does.
func testNewPlan(e *env, g *grid.Grid) {
	id := planID(e, configMapData(e)["plan"])
	assert.Contains(e.T, newCLI(e).facts(exitDone, "dtc plan"), fmt.Sprintf("plans[].id = %q", id))

	e.Must(e.One.Patch(configMapPath, `{"data":{"approved":%q}}`, id))
	e.Until(func() error {
		want := []string{fmt.Sprintf("previous.id = %q", id), `previous.result = "applied"`}
		return containsAll(jsonFacts(e.T, configMapData(e)["plan"]), want)
	})
	assert.Equal(e.T, []string{"enable demo-02." + halfFailed.Name, "disable demo-01." + halfFailed.Name}, g.History())
}
