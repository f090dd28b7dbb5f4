package changelog

import (
	stdlog "log"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/kube/api"
)

const echo = "echo.k.example.com."

func TestEachChangeIsLoggedOnce(t *testing.T) {
	s := modeltest.NewServer()
	t.Cleanup(func() { stdlog.SetOutput(os.Stderr) })
	logged := func() string {
		var text strings.Builder
		stdlog.SetOutput(&text)
		Write(s.Update())
		return text.String()
	}
	drained := func(r *api.Record) { r.Drain = []string{"a"} }

	s.SetSite("a", echo, api.Passing)
	s.SetSite("b", echo, api.Passing)
	assert.Contains(t, logged(), "Active groups of echo.k.example.com: [] -> [a b]")
	s.SetSite("b", echo, api.Failing)
	assert.Contains(t, logged(), "[a b] -> [a]: b: probe b")
	s.SetSite("a", echo, api.Passing, drained)
	assert.Contains(t, logged(), "Drain not obeyed for echo.k.example.com")
	s.SetSite("a", echo, api.Failing, drained)
	assert.Contains(t, logged(), "No group of echo.k.example.com is healthy: answering with [a]")
	s.SetSite("a", echo, api.Failing, drained)
	assert.Empty(t, logged())
	s.SetSite("b", echo, api.Failing, func(r *api.Record) { r.Refusals.Source = "it is bad" })
	assert.Contains(t, logged(), "In cluster b: DNSRecord /echo.k.example.com. is ignored: it is bad")
}
