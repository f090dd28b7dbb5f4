package standalone

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"example.com/coredns-activegroups/test/lab"
)

// The keys of the objects that tests look into.
const (
	deploymentKey = "Deployment kuadrant-coredns/kuadrant-coredns"
	corefileKey   = "ConfigMap kuadrant-coredns/kuadrant-coredns"
)

// requiredValues and requiredOverlay are the least that a user writes for Helm and for kustomize.
const (
	requiredValues = `{cluster: demo-01, zone: k.example.com, image: {repository: registry.example.com/coredns-activegroups}}`

	requiredOverlay = `
resources: [deploy/base]
images: [{name: coredns-activegroups, newName: registry.example.com/coredns-activegroups, newTag: 0.2.0}]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: kuadrant-coredns, namespace: kuadrant-coredns}
      spec: {template: {spec: {containers: [{name: coredns, env: [{name: ACTIVEGROUPS_CLUSTER, value: demo-01}]}]}}}
`
)

// switches has the values that stand for each of deploy/components.
var switches = map[string]string{
	"crds":              "crds.enabled=true",
	"infoblox":          "infoblox.enabled=true",
	"monitoring":        "monitoring.enabled=true",
	"namespaced":        "watchNamespaces={api-gateway}",
	"network-policy":    "networkPolicy.enabled=true",
	"on-call":           "onCall.enabled=true",
	"renewal":           "renewal.enabled=true",
	"separate-services": "service.separateProtocols=true",
}

func allSwitches() string { return strings.Join(slices.Sorted(maps.Values(switches)), ",") }

// objects has each object's YAML, by "KIND NAMESPACE/NAME".
type objects map[string]string

func parseObjects(t *testing.T, manifests string) objects {
	t.Helper()
	parsed := objects{}
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		var object unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(document+"\n"), &object), document)
		key := object.GetKind() + " " + object.GetNamespace() + "/" + object.GetName()
		require.NotContains(t, parsed, key)
		parsed[key] = marshal(t, &object)
	}
	return parsed
}

func marshal[T any](t *testing.T, object T) string {
	t.Helper()
	text, err := yaml.Marshal(object)
	require.NoError(t, err)
	return string(text)
}

func decode[T any](t *testing.T, from objects, key string) *T {
	t.Helper()
	require.Contains(t, from, key)
	object := new(T)
	require.NoError(t, yaml.UnmarshalStrict([]byte(from[key]), object))
	return object
}

// template runs `helm template` with the required values, and then a values file and flags.
func template(t *testing.T, chart, values string, flags ...string) (string, error) {
	t.Helper()
	l := emptyLab(t)
	required, err := l.WriteFile("required.yaml", requiredValues)
	require.NoError(t, err)
	args := []string{"template", "any-name", chart, "--namespace", lab.ServerNamespace, "--values", required, "--values", "-"}
	return l.Helm(t.Context(), values, append(args, flags...)...)
}

func render(t *testing.T, values string, flags ...string) objects {
	t.Helper()
	manifests, err := template(t, lab.Chart(), values, flags...)
	require.NoError(t, err)
	return parseObjects(t, manifests)
}

// kustomize builds the required overlay with some components.
func kustomize(t *testing.T, components ...string) objects {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(lab.Chart())))
	var paths []string
	for _, component := range components {
		paths = append(paths, "deploy/components/"+component)
	}
	overlay := requiredOverlay + "components: [" + strings.Join(paths, ", ") + "]\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(overlay), 0o600))

	tools := cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), lab.Bin("kube/bin"))
	manifests, err := exec.CommandContext(t.Context(), filepath.Join(tools, "kubectl"), "kustomize", dir).CombinedOutput()
	require.NoError(t, err, "%s", manifests)
	return parseObjects(t, string(manifests))
}

var corefileComment = regexp.MustCompile(`(?m)^ *#.*\n`)

// withoutIntendedDifferences removes what the chart and kustomize may differ in: the Namespace,
// Helm's two annotations, the Corefile's comments, and the order of the pod's lists.
func withoutIntendedDifferences(t *testing.T, all objects) objects {
	t.Helper()
	delete(all, "Namespace /"+lab.ServerNamespace)

	for key := range all {
		object := decode[unstructured.Unstructured](t, all, key)
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "helm.sh/resource-policy")
		if len(object.GetAnnotations()) == 0 {
			object.SetAnnotations(nil)
		}
		all[key] = marshal(t, object)
	}

	config := decode[corev1.ConfigMap](t, all, corefileKey)
	config.Data["Corefile"] = corefileComment.ReplaceAllString(config.Data["Corefile"], "")
	all[corefileKey] = marshal(t, config)

	deployment := decode[appsv1.Deployment](t, all, deploymentKey)
	delete(deployment.Spec.Template.Annotations, "checksum/corefile")
	pod := deployment.Spec.Template.Spec
	slices.SortFunc(pod.Volumes, func(a, b corev1.Volume) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(pod.Containers[0].VolumeMounts, func(a, b corev1.VolumeMount) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(pod.Containers[0].Env, func(a, b corev1.EnvVar) int { return cmp.Compare(a.Name, b.Name) })
	all[deploymentKey] = marshal(t, deployment)
	return all
}

func assertSameObjects(t *testing.T, want, got objects) {
	t.Helper()
	require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)))
	for key := range want {
		assert.Equal(t, want[key], got[key], key)
	}
}

func TestTheChartGivesTheObjectsThatKustomizeDoes(t *testing.T) {
	t.Parallel()
	entries, err := os.ReadDir(filepath.Join(lab.Chart(), "components"))
	require.NoError(t, err)

	compare := func(name, set string, components ...string) {
		t.Run(name, func(t *testing.T) {
			want := withoutIntendedDifferences(t, kustomize(t, components...))
			got := withoutIntendedDifferences(t, render(t, "{crds: {enabled: false}, renewal: {enabled: false}}", "--set", set))
			assertSameObjects(t, want, got)
		})
	}
	compare("base", "")
	for _, entry := range entries {
		require.Contains(t, switches, entry.Name(), "the chart needs a switch for each component")
		compare(entry.Name(), switches[entry.Name()], entry.Name())
	}
	compare("all", allSwitches(), slices.Sorted(maps.Keys(switches))...)
}

func TestTheChartKeepsTheBracesInAlerts(t *testing.T) {
	t.Parallel()
	rules := render(t, "monitoring: {enabled: true}")["PrometheusRule kuadrant-coredns/activegroups"]
	source := parseObjects(t, repoFile(t, "deploy/components/monitoring/alerts.yaml"))
	assert.Contains(t, rules, "{{ $labels.")
	assert.Equal(t, source["PrometheusRule kuadrant-coredns/activegroups"], rules)
}

func TestTheChartInAnotherNamespace(t *testing.T) {
	t.Parallel()
	// YAML would read this name as a number.
	const namespace = "53"
	all := render(t, "infobloxdtc: {grid: 'https://grid.example.com/wapi/v2.12', installation: test}", "--set", allSwitches(), "--namespace", namespace)
	for key, text := range all {
		assert.NotContains(t, text, "namespace: "+lab.ServerNamespace, key)
	}
	corefile := decode[corev1.ConfigMap](t, all, "ConfigMap 53/kuadrant-coredns").Data["Corefile"]
	assert.Contains(t, corefile, "peer_secrets 53\n")
	assert.Contains(t, corefile, "lease 53 activegroups-dtc\n")
	assert.Regexp(t, `- --server-namespace\s+- "53"`, all["CronJob 53/activegroups-renewal"])
}

func TestTheChartIsTheSameHoweverItArrives(t *testing.T) {
	t.Parallel()
	want := render(t, "", "--set", allSwitches())
	assertSame := func(t *testing.T, chart string) {
		t.Helper()
		manifests, err := template(t, chart, "", "--set", allSwitches())
		require.NoError(t, err)
		assertSameObjects(t, want, parseObjects(t, strings.ReplaceAll(manifests, "\r\n", "\n")))
	}

	t.Run("packaged", func(t *testing.T) {
		l := emptyLab(t)
		_, err := l.Helm(t.Context(), "", "package", lab.Chart(), "--version", "1.2.3", "--destination", l.Dir)
		require.NoError(t, err)
		assertSame(t, filepath.Join(l.Dir, "coredns-activegroups-1.2.3.tgz"))
	})

	t.Run("checked out on Windows", func(t *testing.T) {
		l := emptyLab(t)
		require.NoError(t, fs.WalkDir(os.DirFS(lab.Root()), "deploy", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			require.True(t, entry.Type().IsRegular(), "git on Windows writes a link, such as %s, as a file that holds its target's name", path)
			_, err = l.WriteFile(path, strings.ReplaceAll(repoFile(t, path), "\n", "\r\n"))
			return err
		}))
		assertSame(t, filepath.Join(l.Dir, "deploy"))
	})
}

func TestTheChartPassesLint(t *testing.T) {
	t.Parallel()
	output, err := emptyLab(t).Helm(t.Context(), requiredValues, "lint", "--strict", lab.Chart(), "--values", "-", "--set", allSwitches())
	require.NoError(t, err, output)
}
