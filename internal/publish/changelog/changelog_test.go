package changelog

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/logging/logtest"
	"example.com/coredns-activegroups/internal/object"
)

func TestANewProblemIsLogged(t *testing.T) {
	logged := logtest.Capture(t)
	s := modeltest.NewServer()
	s.SetSite("b", "echo.k.example.com.", object.Failing, func(r *object.Record) { r.Refusals.Source = "it is bad" })
	Write(s.Update())
	assert.Contains(t, logged.String(), "In cluster b: DNSRecord /echo.k.example.com. is ignored: it is bad")
}
