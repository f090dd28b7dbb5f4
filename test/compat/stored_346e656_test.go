package compat

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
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
	return json.RawMessage(readFile(e.T, filepath.Join("testdata/346e656", name)))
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
	kubeconfig := readFile(e.T, "testdata/346e656/peer-secret.kubeconfig")
	e.Must(json.Unmarshal(stored(e, "peer-secret.json"), &secret))
	secret.Data["kubeconfig"] = []byte(os.Expand(kubeconfig, func(name string) string { return values[name] }))
	return secret
}

func putObjectsOf346e656(e *env) {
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

func testStoredPlan(e *env) {
	environment := cliEnvironment(e)
	show := func() string {
		renewLease(e, e.One)
		_, output := cli(e.T, environment, "--contexts demo-01,demo-02 -o json dtc plan")
		return output
	}
	assert.Regexp(e.T, `(?s)"id": "kliarexqcq".*"server": "demo-02.echo.k.example.com".*"action": "enable"`, show())
	e.Must(e.One.Call(http.MethodPut, configMapPath, stored(e, "configmap-applied.json"), nil))
	assert.Regexp(e.T, `(?s)"previous": {\s+"id": "kliarexqcq",\s+"result": "applied"`, show())
}

func testStoredSecret(e *env) {
	e.UntilSight(e.One.Server, e.Two, true)
	e.UntilServed(echo.Name, e.Both...)

	code, output := cli(e.T, cliEnvironment(e), "--contexts demo-01,demo-02 peer renew")
	require.Zero(e.T, code, output)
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
			var status struct {
				DTC []struct {
					Role   string
					Writer bool
				}
			}
			e.Must(json.Unmarshal([]byte(fetch(e, e.One.Server.StatusAddress, "/api/v1/status")), &status))
			if len(status.DTC) != 1 || status.DTC[0].Writer || !strings.Contains(status.DTC[0].Role, name) {
				return fmt.Errorf("the server does not wait for %s: %+v", name, status.DTC)
			}
			return nil
		})
	}

	untilWaitingFor(held.Spec.HolderIdentity, e.Both...)
	e.Must(e.One.Call(http.MethodPatch, leasePath, stored(e, "lease-given-up.json"), nil))
	untilWaitingFor(e.Two.Name, e.Two)
	e.Must(e.Two.Call(http.MethodPatch, leasePath, stored(e, "lease-given-up.json"), nil))
	e.UntilMetric(e.One.Server, "coredns_infobloxdtc_writer", 1)
	assert.Empty(e.T, g.History(), "the stored approval is for another writer's plan")
}
