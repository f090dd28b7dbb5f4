// Package compat checks that the names which users rely on still work, and that what earlier releases stored still opens.
//
// A .txt file in testdata lists names, one to a line. A test fails if today's binaries or manifests lack one, so additions
// pass. A directory in testdata has files and objects as that commit stored them, which are never edited.
// The package imports nothing from internal/, so that it sees the product as a user does.
package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func TestMain(m *testing.M) { labtest.Main(m) }

type env = labtest.Env

func inRepo(path string) string { return filepath.Join(lab.Root(), path) }

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// contentLines returns the lines of text that are neither blank nor comments.
func contentLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines
}

// released returns the names that a file in testdata lists.
func released(t *testing.T, name string) []string {
	t.Helper()
	names := contentLines(readFile(t, filepath.Join("testdata", name)))
	require.NotEmpty(t, names, name)
	return names
}

// containsAll returns an error that has each wanted name which got lacks.
func containsAll(got, want []string) error {
	var missing []string
	for _, name := range want {
		if !slices.Contains(got, name) {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("users rely on these, and this build lacks them:\n%s", strings.Join(missing, "\n"))
	}
	return nil
}

// requireReleased fails the test unless got has every name of a file in testdata.
func requireReleased(t *testing.T, name string, got []string) {
	t.Helper()
	require.NoError(t, containsAll(got, released(t, name)), name)
}
