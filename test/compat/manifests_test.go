package compat

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"example.com/coredns-activegroups/test/lab"
)

// manifest has the parts of an object that users name.
type manifest struct {
	Kind     string
	Metadata lab.Metadata
	Spec     struct {
		Groups []struct{ Rules []struct{ Alert string } }
	}
}

func (m manifest) names() []string {
	names := []string{m.Kind + " " + path.Join(m.Metadata.Namespace, m.Metadata.Name)}
	for _, group := range m.Spec.Groups {
		for _, rule := range group.Rules {
			names = append(names, "alert "+rule.Alert)
		}
	}
	return names
}

// kubectlPath prefers the lab's kubectl to the one on the path.
func kubectlPath() string {
	path := filepath.Join(cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), lab.Bin("kube/bin")), "kubectl")
	if _, err := os.Stat(path); err != nil {
		return "kubectl"
	}
	return path
}

// overlayWith returns the directory of an overlay that adds a component to the base.
func overlayWith(t *testing.T, component string) string {
	t.Helper()
	dir := t.TempDir()
	root, err := filepath.Rel(dir, lab.Root())
	require.NoError(t, err)
	overlay := fmt.Sprintf("resources: [%q]\ncomponents: [%q]\n", root+"/deploy/base", root+"/"+component)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(overlay), 0o600))
	return dir
}

func kustomize(t *testing.T, path string) []manifest {
	t.Helper()
	dir := inRepo(path)
	if strings.HasPrefix(path, "deploy/components/") {
		dir = overlayWith(t, path)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), kubectlPath(), "kustomize", dir)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	require.NoError(t, err, "%s: %s", path, &stderr)

	var manifests []manifest
	for document := range strings.SplitSeq(string(output), "\n---\n") {
		var m manifest
		require.NoError(t, yaml.Unmarshal([]byte(document), &m))
		manifests = append(manifests, m)
	}
	return manifests
}

func TestKustomizations(t *testing.T) {
	t.Parallel()
	wanted := map[string][]string{}
	for _, line := range released(t, "manifests.txt") {
		path, name, _ := strings.Cut(line, ": ")
		wanted[path] = append(wanted[path], name)
	}
	for path, want := range wanted {
		var got []string
		for _, m := range kustomize(t, path) {
			got = append(got, m.names()...)
		}
		assert.NoError(t, containsAll(got, want), path)
	}
}

func TestFilesThatUsersName(t *testing.T) {
	t.Parallel()
	for _, path := range released(t, "files.txt") {
		assert.FileExists(t, inRepo(path))
	}
}
