// Package compat checks that everything which release 346e656 offers still works.
//
// The files in testdata list what the release offers, one fact to a line. A test
// collects the same kind of facts from today's binaries and manifests, and fails
// if a listed one is missing. So additions pass, and a listed line is never
// changed or removed. The package imports nothing from internal/, so that it
// sees the product as a user does.
package compat

import (
	"encoding/json"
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

// released returns the facts that a file in testdata lists.
func released(t *testing.T, name string) []string {
	t.Helper()
	facts := contentLines(readFile(t, filepath.Join("testdata", name)))
	require.NotEmpty(t, facts, name)
	return facts
}

// containsAll returns an error that names each wanted fact which got lacks.
func containsAll(got, want []string) error {
	var missing []string
	for _, fact := range want {
		if !slices.Contains(got, fact) {
			missing = append(missing, fact)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the release has these, and this build does not:\n%s", strings.Join(missing, "\n"))
	}
	return nil
}

// requireReleased fails the test unless got has every fact of a file in testdata.
func requireReleased(t *testing.T, name string, got []string) {
	t.Helper()
	require.NoError(t, containsAll(got, released(t, name)), name)
}

// jsonFacts describes a JSON document. Each value gives a fact with its type,
// such as `hosts[].name string`, and one with its content, such as `version = 1`.
func jsonFacts(t *testing.T, document string) []string {
	t.Helper()
	var value any
	require.NoError(t, json.Unmarshal([]byte(document), &value), document)
	return valueFacts("", value)
}

func valueFacts(path string, value any) []string {
	var facts []string
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			facts = append(facts, valueFacts(strings.TrimPrefix(path+"."+key, "."), field)...)
		}
	case []any:
		facts = append(facts, path+" array")
		for _, item := range value {
			facts = append(facts, valueFacts(path+"[]", item)...)
		}
	case string:
		facts = append(facts, path+" string", fmt.Sprintf("%s = %q", path, value))
	case float64:
		facts = append(facts, path+" number", fmt.Sprintf("%s = %v", path, value))
	case bool:
		facts = append(facts, path+" boolean", fmt.Sprintf("%s = %t", path, value))
	}
	return facts
}
