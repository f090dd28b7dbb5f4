package result_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

const echo = "echo.k.example.com."

func TestRecords(t *testing.T) {
	s := modeltest.NewServer()
	s.SetSite("b", echo, object.Passing)
	s.SetSite("a", echo, object.Passing)
	decisions := s.Update().Decisions

	record := result.TXTAt(decisions, "kuadrant-active-groups."+echo, 10)
	require.NotNil(t, record)
	assert.Equal(t, "kuadrant-active-groups.echo.k.example.com.\t10\tIN\tTXT\t\"version=1;groups=a&&b\"", record.String())
	assert.Equal(t, record, result.TXTOf(decisions.Scope(echo), 10))
	assert.Nil(t, result.TXTAt(decisions, echo, 10))
	assert.Nil(t, result.TXTAt(decisions, "kuadrant-active-groups.k.example.com.", 10))
}

func TestTheSerialIsTheTimeOfTheLastMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := modeltest.NewServer()
		s.SetSite("a", echo, object.Passing)
		first := result.TXTSerial(s.Update().Decisions)
		time.Sleep(time.Minute)
		s.SetSite("b", echo, object.Failing)
		assert.Equal(t, first, result.TXTSerial(s.Update().Decisions))
		s.SetSite("b", echo, object.Passing)
		assert.Equal(t, first+60, result.TXTSerial(s.Update().Decisions))
	})
}
