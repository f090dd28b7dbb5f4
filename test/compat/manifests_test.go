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
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"example.com/coredns-activegroups/test/lab"
)

// manifest has the parts of an object that users depend on.
type manifest struct {
	Kind     string
	Metadata lab.Metadata
	Rules    []rbacv1.PolicyRule
	RoleRef  rbacv1.RoleRef
	Subjects []rbacv1.Subject
	Spec     struct {
		Groups []struct{ Rules []struct{ Alert string } }
	}
}

func (m manifest) facts() []string {
	name := m.Kind + " " + path.Join(m.Metadata.Namespace, m.Metadata.Name)
	facts := []string{name}
	for _, rule := range m.Rules {
		for _, permission := range permissions(rule) {
			facts = append(facts, name+" allows "+permission)
		}
	}
	for _, subject := range m.Subjects {
		facts = append(facts, fmt.Sprintf("%s gives %s to %s/%s", name, m.RoleRef.Name, subject.Namespace, subject.Name))
	}
	for _, group := range m.Spec.Groups {
		for _, rule := range group.Rules {
			facts = append(facts, "alert "+rule.Alert)
		}
	}
	return facts
}

// permissions spells a rule out, so that it does not matter how rules are grouped.
func permissions(rule rbacv1.PolicyRule) []string {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{"*"}
	}
	var all []string
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				for _, name := range names {
					all = append(all, fmt.Sprintf("%s %s %s", verb, path.Join(group, resource), name))
				}
			}
		}
	}
	return all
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
	var facts []string
	for _, path := range released(t, "kustomizations.txt") {
		for _, m := range kustomize(t, path) {
			for _, fact := range m.facts() {
				facts = append(facts, path+": "+fact)
			}
		}
	}
	requireReleased(t, "manifests.txt", facts)
}

func TestFilesThatUsersName(t *testing.T) {
	t.Parallel()
	for _, path := range released(t, "files.txt") {
		assert.FileExists(t, inRepo(path))
	}
}
