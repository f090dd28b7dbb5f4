package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/kube/api"
)

func TestAReportPutsTroubleFirst(t *testing.T) {
	s := modeltest.NewServer()
	for host, verdicts := range map[string][2]api.Verdict{
		"a-well.example.com.":   {api.Passing, api.Passing},
		"b-moved.example.com.":  {api.Passing, api.Failing},
		"c-failed.example.com.": {api.Failing, api.Failing},
	} {
		s.SetSite("a", host, verdicts[0])
		s.SetSite("b", host, verdicts[1])
	}
	latest := s.Update().Result

	hosts := Describe(latest, true, time.Now()).Hosts
	require.Len(t, hosts, 3)
	assert.Equal(t, []string{"c-failed.example.com", "b-moved.example.com", "a-well.example.com"}, []string{hosts[0].Name, hosts[1].Name, hosts[2].Name})
	assert.Equal(t, decide.Unhealthy, hosts[1].Group("b").State)
	assert.Equal(t, []string{"b"}, hosts[1].Withheld)
	assert.Empty(t, Describe(latest, false, time.Now()).Hosts[1].Withheld, "nothing is withheld unless a zone steers")
}
