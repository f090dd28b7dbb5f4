package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const prerequisites = `
{apiVersion: v1, kind: Namespace, metadata: {name: metallb-system}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: activegroups}}
`

func inRepo(path string) string { return filepath.Join(lab.Root(), path) }

func repoFile(e *env, path string) string {
	e.T.Helper()
	data, err := os.ReadFile(inRepo(path))
	e.Must(err)
	return string(data)
}

// kustomizations returns the path of each kustomization.yaml under deploy.
func kustomizations(e *env) (paths []string) {
	e.Must(fs.WalkDir(os.DirFS(lab.Root()), "deploy", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "kustomization.yaml" {
			paths = append(paths, path)
		}
		return err
	}))
	require.NotEmpty(e.T, paths)
	return paths
}

func kubectl(e *env, stdin string, args ...string) string {
	e.T.Helper()
	output, err := e.One.Kubectl(e.T.Context(), stdin, args...)
	e.Must(err)
	return output
}

// accept has the API server validate manifests. Pod security only warns of a
// Deployment, so warnings are errors.
func accept(e *env, manifests string) {
	e.T.Helper()
	kubectl(e, manifests, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
}

func TestManifests(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Primaries: 1, NoOperators: true, NoServers: true})
	kubectl(e, prerequisites, "apply", "--server-side", "-f", "-", "-f", lab.Bin("deploy-crds"),
		"-f", lab.Bin("policy-crds/kuadrant.io_dnspolicies.yaml"), "-f", inRepo("deploy/base/namespace.yaml"))
	e.Until(func() error {
		_, err := e.One.Kubectl(t.Context(), "", "wait", "--for=condition=Established", "crd", "--all")
		return err
	})

	var overlay strings.Builder
	fmt.Fprintf(&overlay, "resources: [../../..%s]\ncomponents:\n", inRepo("deploy/base"))
	for _, path := range kustomizations(e) {
		dir := filepath.Dir(path)
		if strings.Contains(repoFile(e, path), "kind: Component") {
			fmt.Fprintf(&overlay, "  - ../../..%s\n", inRepo(dir))
			continue
		}
		e.Run(dir, func(e *env) { accept(e, kubectl(e, "", "kustomize", inRepo(dir))) })
	}
	e.Run("the base with every component", func(e *env) {
		path, err := e.WriteFile("overlay/kustomization.yaml", overlay.String())
		e.Must(err)
		accept(e, kubectl(e, "", "kustomize", filepath.Dir(path)))
	})

	e.Run("the validation has teeth", func(e *env) {
		base := kubectl(e, "", "kustomize", inRepo("deploy/base"))
		for want, broken := range map[string]string{
			"PodSecurity": strings.Replace(base, "runAsNonRoot: true", "runAsNonRoot: false", 1),
			"replicaz":    strings.Replace(base, "replicas:", "replicaz:", 1),
		} {
			_, err := e.One.Kubectl(e.T.Context(), broken, "apply", "--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
			require.ErrorContains(e.T, err, want)
		}
	})

	e.Run("the manifests in the fleet's template are accepted", func(e *env) {
		accept(e, asList(renderForCluster(e, repoFile(e, "deploy/ocm/template.yaml"))))
	})
	e.Run("the fleet's template keeps the components' manifests whole", testFleetTemplateKeepsManifests)
	e.Run("the work agent may apply the fleet's template", testWorkAgentMayApply)
	e.Run("the fleet's roll-out waits for new and ready pods", testRolloutWaits)

	e.Run("the examples' patches fit the operator's Subscription", func(e *env) {
		kubectl(e, `---
{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: dns-operator},
spec: {name: dns-operator, source: catalog, sourceNamespace: olm}}`, "create", "-n", "default", "-f", "-")
		for _, cluster := range []string{"demo-01", "demo-02"} {
			example := inRepo("deploy/examples/two-clusters/" + cluster)
			settings := kubectl(e, "", "patch", "-n", "default", "subscriptions.operators.coreos.com", "dns-operator",
				"--type=merge", "--warnings-as-errors", "--patch-file", example+"/subscription-patch.yaml",
				"-o", `jsonpath={range .spec.config.env[*]}{.name}={.value}{"\n"}{end}`)
			assert.Contains(e.T, settings, "GROUP="+cluster+"\n")
			inConfigMap := kubectl(e, "", "create", "--dry-run=client", "-f", example+"/operator.yaml",
				"-o", `go-template={{range $name, $value := .data}}{{$name}}={{$value}}{{"\n"}}{{end}}`)
			assert.Equal(e.T, inConfigMap, settings)
		}
	})

	e.Run("the patch fits an existing install", func(e *env) {
		existing := strings.NewReplacer("serviceAccountName: kuadrant-coredns", "",
			"          configMap:\n", "          configMap:\n            items: [{key: active-groups.db, path: active-groups.db}]\n").
			Replace(repoFile(e, "deploy/base/deployment.yaml"))
		require.Contains(e.T, kubectl(e, existing, "create", "-f", "-", "-o", "yaml"), "active-groups.db")
		patched := kubectl(e, "", "-n", lab.ServerNamespace, "patch", "deployment", "kuadrant-coredns", "--warnings-as-errors",
			"--patch-file", inRepo("deploy/existing/deployment-patch.yaml"), "-o", "yaml")
		assert.Contains(e.T, patched, "serviceAccountName: kuadrant-coredns")
		assert.Contains(e.T, patched, "image: registry.example.com/coredns-activegroups")
		assert.NotContains(e.T, patched, "active-groups.db")
	})

	e.Run("a peer may only read, and a server write little", func(e *env) {
		granted := func(account lab.Account) (rules []string) {
			everyone := kubectl(e, "", "auth", "can-i", "--list", "--no-headers", "-n", lab.Namespace, "--as=system:serviceaccount:default:nobody")
			listed := kubectl(e, "", "auth", "can-i", "--list", "--no-headers", "-n", lab.Namespace, "--as=system:serviceaccount:"+account.Namespace+":"+account.Name)
			for line := range strings.Lines(listed) {
				if fields := strings.Fields(line); !strings.Contains(everyone, fields[0]) {
					rules = append(rules, fields[0]+" "+strings.Join(fields[3:], " "))
				}
			}
			return rules
		}
		assert.ElementsMatch(e.T, []string{
			"dnsrecords.kuadrant.io [list watch]", "dnshealthcheckprobes.kuadrant.io [list watch]",
			"failoverpolicies.activegroups.internal [list watch]", "drains.activegroups.internal [list watch]",
		}, granted(lab.PeerAccount))
		assert.ElementsMatch(e.T, []string{
			"dnsrecords.kuadrant.io [list watch patch]", "dnshealthcheckprobes.kuadrant.io [list watch]", "events [get create patch]",
			"failoverpolicies.activegroups.internal [list watch]", "drains.activegroups.internal [list watch]",
			"failoverpolicies.activegroups.internal/status [get update]", "drains.activegroups.internal/status [get update]",
		}, granted(lab.ServerAccount))
	})
}
