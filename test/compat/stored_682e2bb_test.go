package compat

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// When the release stored its objects, db had failed over to demo-02 and was latched there, and demo-02 was drained of shop.
var (
	db   = labtest.Host("db")
	shop = labtest.Host("shop")
)

// putObjectsOf682e2bb puts them back, less their status and the metadata that the API server adds.
func putObjectsOf682e2bb(e *env) {
	for _, c := range e.Both {
		_, err := c.Kubectl(e.T.Context(), "", "apply", "-f", inRepo("test/compat/testdata/682e2bb/objects.json"))
		e.Must(err)
	}
}

func testStoredRules(e *env) {
	e.UntilServed(db.Name, e.Two)
	e.UntilMetric(e.One.Server, fmt.Sprintf(`coredns_activegroups_group_reason{group="demo-01",scope=%q,state="latched"}`, db.Name), 1)
	e.UntilServed(shop.Name, e.One)
}

// testStoredHistory names no cluster, so the command has to take them from the stored configuration.
func testStoredHistory(e *env) {
	_, err := e.WriteFile(".config/kubectl-activegroups/config.yaml", readFile(e.T, "testdata/682e2bb/config.yaml"))
	e.Must(err)
	environment := cliEnvironment(e)
	code, output := cli(e.T, environment, "config view")
	require.Zero(e.T, code, output)
	assert.Regexp(e.T, `(?s)demo-01.*demo-02`, output)

	code, output = cli(e.T, environment, "history -o json "+db.Name)
	require.Zero(e.T, code, output)
	assert.Regexp(e.T, `(?s)"kind": "failover".*127.0.1.80 returned 503`, output)
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)

// storedStateFile packs the release's entries. A server uses no state that is over a day old, so their times become the present.
func storedStateFile(t *testing.T) string {
	const directory = "testdata/682e2bb/state"
	entries, err := os.ReadDir(directory)
	require.NoError(t, err)
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, entry := range entries {
		text := readFile(t, filepath.Join(directory, entry.Name()))
		if entry.Name() == "manifest.json" {
			text = timestamp.ReplaceAllString(text, time.Now().UTC().Format(time.RFC3339))
		}
		writer, err := archive.Create(entry.Name())
		require.NoError(t, err)
		_, err = writer.Write([]byte(text))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return file.String()
}

// With `verify off` the server dials none of the stored addresses.
const corefileWithState = `k.example.com:%s {
	bind 127.0.0.1
	activegroups {
		cluster demo-01
		kubeconfig kubeconfig
		peers demo-02=peer.kubeconfig
		verify off
		grace 1s
		state state
	}
	kuadrant {
		kubeconfig kubeconfig
	}
}`

func TestAStoredStateFileIsAnsweredFrom(t *testing.T) {
	t.Parallel()
	l := &lab.Lab{Dir: t.TempDir()}
	t.Cleanup(l.Close)
	s := &lab.Server{Process: l.NewProcess("coredns", lab.Bin("coredns")), Address: l.Address()}
	for name, text := range map[string]string{
		"Corefile":                fmt.Sprintf(corefileWithState, s.Port()),
		"kubeconfig":              fmt.Sprintf(unreachableKubeconfig, l.Address()),
		"peer.kubeconfig":         fmt.Sprintf(unreachableKubeconfig, l.Address()),
		"state/demo-01.state.zip": storedStateFile(t),
	} {
		_, err := l.WriteFile(name, text)
		require.NoError(t, err)
	}
	require.NoError(t, s.Process.Start())
	require.NoError(t, s.Await(t.Context(), func() error { return s.HasAddresses(shop.Name, "127.0.1.80") }))
	// The unchecked peer counts as unhealthy, so only the latch keeps db there. With no ballot to read, it gets no address.
	txt, err := s.TXT(db.Name)
	require.NoError(t, err)
	assert.Equal(t, "version=1;groups=demo-02", txt)
	reply, err := s.Query(db.Name, dns.TypeA)
	require.NoError(t, err)
	assert.Equal(t, dns.RcodeServerFailure, reply.Rcode)
	assert.Equal(t, 10, strings.Count(s.Log(), "stored ones stand in"), "five kinds in each of two clusters:\n%s", s.Log())
}
