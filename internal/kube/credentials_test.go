package kube

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const server = "https://api.example.com:6443"

func TestRefusedKubeconfigsNeverQuoteASecret(t *testing.T) {
	for want, config := range map[string]string{
		"may not run a command (exec":  kubeconfig(server, "", "exec: {command: s3cr3t, apiVersion: v1}"),
		"auth-provider)":               kubeconfig(server, "", "auth-provider: {name: s3cr3t}"),
		"may not name a local file":    kubeconfig(server, "", "tokenFile: /s3cr3t"),
		"local file: embed":            kubeconfig(server, "certificate-authority: /s3cr3t", ""),
		"name a local file":            kubeconfig(server, "", "client-key: /s3cr3t"),
		"does not verify the server's": kubeconfig(server, "insecure-skip-tls-verify: true", "token: s3cr3t"),
		"or set insecure_peers":        kubeconfig("http://api.example.com", "", "token: s3cr3t"),
		"server is not an http":        kubeconfig("https://user:s3cr3t@%", "", ""),
		"proxy-url is not":             kubeconfig(server, "proxy-url: 'ftp://user:s3cr3t@example.com'", ""),
		"wrong type":                   "s3cr3t",
		"bad base64":                   kubeconfig(server, "", "client-key-data: s3cr3t!"),
		"bad YAML at line 2":           "a: b\ntoken: s3cr3t: x\n",
		"has no context":               "",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := (&loader{Credentials: Credentials{Secret: "s", RequireTLS: true}}).load([]byte(config))
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "s3cr3t")
		})
	}
}

func TestKubeconfigsAsPeopleSaveThem(t *testing.T) {
	clean := kubeconfig(server, "", "token: s3cr3t")
	for name, text := range map[string]string{"clean": clean, "BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n")} {
		credentials := Credentials{File: write(t, filepath.Join(t.TempDir(), "config"), text), RequireTLS: true}
		config, err := (&loader{Credentials: credentials}).load(nil)
		require.NoError(t, err, name)
		assert.Equal(t, server, config.Host, name)
		assert.Equal(t, "s3cr3t", config.BearerToken, name)
	}
}

func TestEachChangeOfAKubeconfigIsRead(t *testing.T) {
	l := loader{Credentials: Credentials{File: filepath.Join(t.TempDir(), "config")}}
	for _, token := range []string{"first", "first", "[", "[", "first", "other"} {
		write(t, l.File, kubeconfig(server, "", "token: "+token))
		config, err := l.load(nil)
		if token == "[" {
			require.ErrorContains(t, err, "bad YAML")
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, token, config.BearerToken)
		config.BearerToken = "changed by the caller"
	}
}

func TestAnUnknownContextIsNamed(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "config"), kubeconfig(server, "", ""))
	assert.ErrorContains(t, Credentials{File: path, Context: "west"}.Check(), `has no context "west"`)
}

func TestAnExecPluginThatCannotRunIsExplained(t *testing.T) {
	dir := t.TempDir()
	script := write(t, filepath.Join(dir, "script"), "#!"+dir+"/no-shell\n")
	require.NoError(t, os.Chmod(script, 0o700))
	for command, want := range map[string]string{
		"no-such-plugin": "executable no-such-plugin not found",
		script:           "no such file or directory",
	} {
		user := "exec: {command: " + command +
			", args: [s3cr3t], apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never}"
		credentials := Credentials{File: write(t, filepath.Join(t.TempDir(), "config"), kubeconfig("https://127.0.0.1:1", "", user))}
		require.NoError(t, credentials.Check(), "the server starts")
		err := Ping(t.Context(), NewClient(t.Context(), credentials, nil))
		require.ErrorContains(t, err, want+"; the shipped image has no plugin")
		assert.NotRegexp(t, `s3cr3t|\n`, err.Error())
	}
}
