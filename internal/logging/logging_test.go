package logging

import (
	"bytes"
	"encoding/json"
	"errors"
	"go/parser"
	"go/token"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"strings"
	"testing"

	clog "github.com/coredns/coredns/plugin/pkg/log"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	raw     = "a\n[ERROR] b\x1b[2J\u202e\xff"
	escaped = `a\n[ERROR] b\x1b[2J\u202e\xff`
)

func capture(t *testing.T, format string) *bytes.Buffer {
	t.Helper()
	output := new(bytes.Buffer)
	require.NoError(t, clog.Configure(format, output))
	t.Cleanup(func() { assert.NoError(t, clog.Configure("text", os.Stderr)) })
	return output
}

func TestEachMessageIsOneEscapedLine(t *testing.T) {
	output := capture(t, "text")
	log := New("test")
	log.Infof("%s", raw)
	log.Warningf("%v", errors.New(raw))
	log.Errorf("%s", raw)
	log.InfoAttrs(raw, slog.String("why", raw))

	lines := strings.Split(strings.TrimSuffix(output.String(), "\n"), "\n")
	require.Len(t, lines, 4)
	for i, level := range []string{"INFO", "WARNING", "ERROR", "INFO"} {
		assert.Contains(t, lines[i], "["+level+"] plugin/test: "+escaped)
	}
}

func TestJSONIsEscapedOnceDecoded(t *testing.T) {
	output := capture(t, "json")
	New("test").InfoAttrs(raw,
		slog.Int("count", 2),
		slog.Any("groups", []string{raw}),
		slog.Any("failure", errors.New(raw)),
		slog.Group("site", slog.String("host", raw)),
	)

	var line struct {
		Msg, Plugin, Failure string
		Count                int
		Groups               []string
		Site                 struct{ Host string }
	}
	require.NoError(t, json.Unmarshal(output.Bytes(), &line))
	assert.Equal(t, "test", line.Plugin)
	assert.Equal(t, 2, line.Count)
	assert.Equal(t, []string{escaped}, line.Groups)
	assert.Equal(t, []string{escaped, escaped, escaped}, []string{line.Msg, line.Failure, line.Site.Host})
}

func TestNoPackageLogsPastTheLogger(t *testing.T) {
	otherLoggers := []string{`"github.com/coredns/coredns/plugin/pkg/log"`, `"log"`, `"k8s.io/klog/v2"`}
	const root = "../.."
	checked := 0
	check := func(name string, _ fs.DirEntry, err error) error {
		isProduct := strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
		if err != nil || !isProduct || strings.HasPrefix(name, "internal/logging/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		checked++
		for _, imported := range file.Imports {
			assert.NotContains(t, otherLoggers, imported.Path.Value, "%s must use logging.New", name)
		}
		return nil
	}
	for _, dir := range []string{"internal", "plugin"} {
		require.NoError(t, fs.WalkDir(os.DirFS(root), dir, check))
	}
	assert.Positive(t, checked)
}
