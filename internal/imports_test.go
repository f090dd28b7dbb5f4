// Package internal has only the test that keeps the imports between its folders running one way.
package internal

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const prefix = "example.com/coredns-activegroups/internal/"

// folders goes from the ground up. A folder may import only those before it. docs/architecture.md has the same order.
var folders = []string{
	"buildversion", "deadline", "dnsutil", "wording", "logging", "machine", "querystack", "tcplimit",
	"kube", "object", "failover", "config", "zone", "view", "publish", "infoblox", "kubectl", "process",
}

func folderOf(importPath string) string {
	folder, _, _ := strings.Cut(strings.TrimPrefix(importPath, prefix), "/")
	return folder
}

func TestImportsRunOneWay(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./...")
	list.Stderr = t.Output()
	out, err := list.Output()
	require.NoError(t, err)
	require.Contains(t, string(out), prefix+"kube ")

	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		place := slices.Index(folders, folderOf(paths[0]))
		require.NotEqual(t, -1, place, "%s is in a folder that has no place in the order", paths[0])
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, prefix) {
				assert.LessOrEqual(t, slices.Index(folders, folderOf(imported)), place, "%s imports %s", paths[0], imported)
			}
		}
	}
}
