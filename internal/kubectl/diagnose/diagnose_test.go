package diagnose

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
)

func check(t *testing.T, f *fleet.Fleet, answers ...fleet.Answer) Result {
	return checkHeard(t, f, fleettest.View(t, f), answers...)
}

func checkHeard(t *testing.T, f *fleet.Fleet, heard fleet.Heard, answers ...fleet.Answer) Result {
	return Run(t.Context(), Input{Fleet: f, Heard: heard, Hosts: f.Hosts(heard), Answers: [][]fleet.Answer{answers}})
}

func twoSites(t *testing.T, westIsHealthy bool) *fleet.Fleet {
	return fleettest.Load(t,
		fleettest.ClusterWithSite(t, "east", "127.0.1.80", true),
		fleettest.ClusterWithSite(t, "west", "127.0.2.80", westIsHealthy))
}

func onlyFinding(t *testing.T, result Result, kind string) Finding {
	t.Helper()
	require.Len(t, result.Findings, 1)
	assert.Equal(t, kind, result.Findings[0].Check)
	assert.NotEmpty(t, result.Findings[0].Fix)
	return result.Findings[0]
}

func TestHealthyClustersHaveNoFindings(t *testing.T) {
	result := check(t, twoSites(t, true))
	assert.Empty(t, result.Findings)
	assert.Empty(t, result.WorstCase.Unbounded, "name servers that publish no verdicts still check")
}

func TestWithoutChecksTheWorstCaseIsThatOfTheProbes(t *testing.T) {
	f := twoSites(t, true)
	f.Settings.Policy.Verify = policy.VerifyLost
	result := check(t, f)
	assert.Empty(t, result.Findings)
	assert.Contains(t, result.WorstCase.Unbounded, "hangs")
	result.WorstCase.Unbounded = ""
	assert.Equal(t, &FailoverTime{Host: fleettest.Host, Seconds: 23, ProbeSeconds: 14, TTLSeconds: 9}, result.WorstCase)
}

func TestTheWorstCaseIsThatOfAHang(t *testing.T) {
	result := check(t, twoSites(t, true))
	assert.Equal(t, &FailoverTime{Host: fleettest.Host, Seconds: 21.95, ProbeSeconds: 19.95, TTLSeconds: 2, FlooredSeconds: 25.95}, result.WorstCase)
	assert.Equal(t, &Objective{WithinSeconds: 30, IntervalSeconds: 3.85, ReplyLimitSeconds: 7.5, Failures: 3, MaxTTLSeconds: 9}, result.Objective)
}

func TestAClusterThatPublishesNoVerdicts(t *testing.T) {
	f := twoSites(t, true)
	f.Find("west").Server.Settings = &f.Settings
	assert.Equal(t, "west", onlyFinding(t, check(t, f), "no-verdicts").Cluster)
}

func TestAHostInOneCluster(t *testing.T) {
	f := twoSites(t, true)
	west := f.Find("west")
	west.Records = nil
	west.Probes = nil
	west.HasVerdicts = true
	assert.Contains(t, onlyFinding(t, check(t, f), "one-cluster").Problem, fleettest.Host)

	west.Err = errors.New("unreachable")
	assert.Empty(t, check(t, f).Findings, "the cluster that was not read may have the host")
}

func TestAnUnhealthyGroup(t *testing.T) {
	finding := onlyFinding(t, check(t, twoSites(t, false)), "unhealthy")
	assert.Equal(t, "Group west is unhealthy for shop.example.com", finding.Problem)
}

func TestWrongAnswers(t *testing.T) {
	f := twoSites(t, true)
	right := fleet.Answer{TXT: "version=1;groups=east&&west"}
	wrong := fleet.Answer{TXT: "version=1;groups=east"}
	onlyFinding(t, check(t, f, right, wrong), "servers-disagree")
	onlyFinding(t, check(t, f, wrong, wrong), "wrong-txt")
	assert.Empty(t, check(t, f, right, fleet.Answer{Unreachable: true}).Findings)
}

func TestAnOrphanAtAProvider(t *testing.T) {
	f := twoSites(t, true)
	f.Find("east").Records[0].DomainOwners = []string{"owner-west", "gone"}
	assert.Contains(t, onlyFinding(t, check(t, f), "orphan").Problem, `owner "gone"`)
}

func TestCommandsAreSafeToPaste(t *testing.T) {
	assert.Equal(t, `kubectl --context 'my east' get 'a'\''; b'`,
		kubectlCommand(&fleet.Cluster{Context: "my east"}, "get", "a'; b"))
}

func TestWithoutAViewOnlyAMissingTXTIsWrong(t *testing.T) {
	f := twoSites(t, true)
	result := checkHeard(t, f, fleettest.TXT([]string{fleettest.Host}, "east"), fleet.Answer{TXT: "version=1;groups=east"})
	assert.Empty(t, result.Findings)
	assert.Nil(t, result.WorstCase)
	assert.Contains(t, strings.Join(result.Skipped, ""), "these need a view")

	onlyFinding(t, checkHeard(t, f, fleet.Heard{}, fleet.Answer{Error: "no TXT (NXDOMAIN)"}), "wrong-txt")
}

func TestTheCommandForAProviderSecretKeepsTheChartsOthers(t *testing.T) {
	api := fleettest.NewAPI(t)
	api.ServeSite("east", "127.0.1.80", true)
	api.Reply("GET /api/v1/secrets", `{"kind":"SecretList","apiVersion":"v1","items":[{"metadata":{"namespace":"by-hand"}},
		{"metadata":{"namespace":"shop","annotations":{"meta.helm.sh/release-namespace":"kuadrant-coredns"}}}]}`)
	f := fleettest.Load(t, api.Cluster(t, "east"))
	f.Clusters[0].Records[0].Delegated = true
	c := &checker{Input: Input{Fleet: f}}
	c.checkProviderSecrets(t.Context(), f.Clusters[0])
	assert.Contains(t, onlyFinding(t, c.Result, "no-provider-secret").Command, "'providerSecret.namespaces={apps,shop}'")
}
