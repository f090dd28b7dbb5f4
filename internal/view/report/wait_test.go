package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// governed has echo in the clusters a and b, with a in the first tier.
func governed(failback v1alpha1.Failback, failover v1alpha1.Failover) modeltest.Server {
	s := modeltest.NewServer()
	s.Govern("db", object.PolicySpec{Hosts: object.Hosts{echo}, Priority: []object.Tier{{"a"}, {"b"}}, Failback: failback, Failover: failover})
	s.SetSite("a", echo, object.Passing)
	s.SetSite("b", echo, object.Passing)
	s.Update()
	return s
}

func TestAHostThatWaitsHasItsCommand(t *testing.T) {
	for failback, command := range map[v1alpha1.Failback]string{
		v1alpha1.FailbackManual:    "kubectl activegroups promote b echo.k.example.com",
		v1alpha1.FailbackAutomatic: "kubectl activegroups drain a echo.k.example.com",
	} {
		s := governed(failback, v1alpha1.FailoverManual)
		waitOf := func() *Wait {
			latest := s.Update().Result
			return WaitOf(latest, latest.Host(echo), time.Now())
		}
		assert.Nil(t, waitOf())

		s.SetSite("a", echo, object.Failing)
		wait := waitOf()
		require.NotNil(t, wait, failback)
		assert.Equal(t, command, wait.Command)
		assert.Equal(t, "a takes no writes, and b has the data", wait.MakeSure)

		s.SetSite("b", echo, object.Failing)
		assert.Nil(t, waitOf(), "a standby that has failed leaves a person nothing to do")
	}
}

func TestOnlyAHostThatIsVotedOnIsFenced(t *testing.T) {
	for failback, isFenced := range map[v1alpha1.Failback]bool{v1alpha1.FailbackManual: true, v1alpha1.FailbackAutomatic: false} {
		latest := governed(failback, v1alpha1.FailoverQuorum).Update().Result
		latest.Quorum.Fence = result.Fence{IsUp: true, Until: time.Now()}
		wait := WaitOf(latest, latest.Host(echo), time.Now())
		assert.Equal(t, isFenced, wait != nil && wait.Fenced, failback)
	}
}

func TestLossesGoByTheVotersThatAreLeft(t *testing.T) {
	able, lost := result.Voter{}, result.Voter{Failure: "no answer"}
	for _, tc := range []struct {
		failover v1alpha1.Failover
		voters   []result.Voter
		survives []string
	}{
		{v1alpha1.FailoverQuorum, []result.Voter{able, able}, []string{reportedFailure, anotherVoter}},
		{v1alpha1.FailoverQuorum, []result.Voter{able, lost}, []string{}},
		{v1alpha1.FailoverQuorum, []result.Voter{able, able, lost}, []string{reportedFailure}},
		{v1alpha1.FailoverManual, []result.Voter{able, able, able}, []string{anotherVoter}},
	} {
		latest := governed(v1alpha1.FailbackManual, tc.failover).Update().Result
		latest.Quorum.Voters = tc.voters
		assert.Equal(t, tc.survives, lossesOf(latest, latest.Host(echo)).Survives, "%+v", tc)
	}
}
