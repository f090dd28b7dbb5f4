package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGeneratedCodeIsFresh(t *testing.T) {
	cfg, err := os.ReadFile("../../plugin.cfg")
	require.NoError(t, err)
	want, err := generate(string(cfg))
	require.NoError(t, err)
	got, err := os.ReadFile("../../coredns/zplugins.go")
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got), "run `make generate`")
}

func TestBadLinesAreNamed(t *testing.T) {
	_, err := generate("log:log\nerrors\n")
	require.EqualError(t, err, `2: "errors" is not DIRECTIVE:PACKAGE`)
	_, err = generate("log:log\r\n# comment\r\nlog:log\r\n")
	require.EqualError(t, err, "3: log is listed twice")
}
