package verdicts

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/validation"
	names "k8s.io/apimachinery/pkg/util/validation"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

var epoch = time.Unix(1e9, 0).UTC()

func resultOf(b *result.Builder) *result.Result {
	decisions, _ := b.Build()
	rules := policy.Policy{Within: 5 * time.Second, Priority: []object.Tier{{"a"}, {"b"}}}
	return &result.Result{Decisions: decisions, LocalCluster: "a", Policy: rules}
}

func localHost(name string, checks ...result.Check) *result.Host {
	site := result.Site{Site: &health.Site{Observation: health.Observation{Cluster: "a"}}}
	return &result.Host{Name: name, Sites: []result.Site{site}, Checks: checks}
}

// setGoverned stores a host and its policy.
func setGoverned(b *result.Builder, host *result.Host) {
	b.SetHost(host)
	b.SetPolicy(host.Policy.Key, &result.Policy{Copy: result.Copy[*object.Policy]{Object: host.Policy}})
}

func listed(id object.ID, finding object.Finding) result.Check {
	return result.Check{ID: id, Finding: finding, Listed: true}
}

func setScope(b *result.Builder, name string, restsOnMemory bool, active ...string) {
	b.SetScope(&result.Scope{Name: name, Decision: &decide.Decision{Active: active, RestsOnMemory: restsOnMemory}}, nil, epoch)
}

// publish returns a result's Lease as it is written, and as another server reads it.
func publish(t *testing.T, latest *result.Result) (body []byte, read *object.Verdicts) {
	t.Helper()
	body, err := EncodeLease("ns1", Of(latest), epoch)
	require.NoError(t, err)
	read, err = object.Leases.Decode(body)
	require.NoError(t, err)
	require.Empty(t, read.Refusal)
	return body, read
}

// versionTwo is format version 2. Every later release that reads it has to give a request, a gateway and a scope the same IDs.
const versionTwo = `{"metadata":{"name":"ns1","labels":{"activegroups/verdicts":"true"},"annotations":{"activegroups/verdicts":` +
	`"{\"version\":2,\"lifetimeSeconds\":2.5,\"renewSeconds\":1.45,\"withinSeconds\":5,\"priority\":\"a b\",` +
	`\"findings\":[{\"opinion\":\"fails\",\"failure\":\"returned 503\",\"standing\":\"out\",\"shaky\":true,\"checks\":\"uWnsnnyG\"},` +
	`{\"opinion\":\"passes\",\"checks\":\"9R6rYXh3\"}],\"sets\":[{\"groups\":[\"b\"],\"scopes\":\"Hu+oKk3p\"}]}"}},` +
	`"spec":{"holderIdentity":"ns1","leaseDurationSeconds":3,"renewTime":"2001-09-09T01:46:40.000000Z"}}`

func TestTheStoredFormat(t *testing.T) {
	const echo = "echo.k.example.com."
	request := object.ProbeRequest{Address: "192.0.2.1", Port: 80, Hostname: echo, Path: "/health"}
	fails := object.Finding{Opinion: object.Fails, Failure: "returned 503", Standing: object.Out, Shaky: true}
	var connects health.Tally
	connects.Record(health.Attempt{Started: epoch, Outcome: health.Passed}, false, policy.Policy{}, epoch)
	b := result.NewBuilder()
	b.SetHost(localHost(echo, listed(request.ID(echo), fails), result.Check{ID: 1, Finding: fails}))
	b.SetGateway(result.Gateway{ID: request.GatewayID(), Tally: connects})
	setScope(b, echo, true, "b")
	setScope(b, "healthy."+echo, false, "a")

	body, read := publish(t, resultOf(b))
	assert.JSONEq(t, versionTwo, string(body))
	assert.Equal(t, &object.Verdicts{
		Renewed: epoch, Lifetime: 2500 * time.Millisecond, Renewal: 1450 * time.Millisecond,
		Speed: object.CheckSpeed{Within: 5 * time.Second}, Priority: &[]object.Tier{{"a"}, {"b"}},
		Findings: object.NewListing([]object.Finding{fails, {Opinion: object.Passes}}, [][]byte{request.ID(echo).AppendTo(nil), request.GatewayID().AppendTo(nil)}),
		Sets:     object.NewListing([][]string{{"b"}}, [][]byte{object.ScopeID(echo).AppendTo(nil)}),
	}, read)
}

// everyFinding returns all that can differ but for the wording.
func everyFinding(failure string) (all []object.Finding) {
	for opinion := object.NoOpinion; opinion <= object.Passes; opinion++ {
		for _, standing := range []object.Standing{"", object.Out, object.Returning} {
			for flags := range 8 {
				all = append(all, object.Finding{
					Opinion: opinion, Failure: failure, Standing: standing, Shaky: flags&1 != 0, Waits: flags&2 != 0, Outdates: flags&4 != 0,
				})
			}
		}
	}
	return all
}

func TestEveryFindingIsReadAsItWasWritten(t *testing.T) {
	var checks []result.Check
	for _, finding := range everyFinding("") {
		checks = append(checks, listed(object.ScopeID(fmt.Sprint(finding)), finding))
	}
	b := result.NewBuilder()
	b.SetHost(localHost("echo.", checks...))
	b.SetBlind(true)

	_, read := publish(t, resultOf(b))
	assert.True(t, read.Blind)
	assert.Equal(t, len(checks), read.Findings.Len())
	for _, check := range checks {
		finding, isListed := read.Findings.Get(check.ID)
		assert.True(t, isListed)
		assert.Equal(t, check.Finding, finding)
	}
}

func TestALeaseIsAsFreshAsItsQuickestHostNeeds(t *testing.T) {
	host := localHost("echo.")
	host.Policy = &object.Policy{Key: kube.Key{Namespace: "team", Name: "fast"}, Spec: object.PolicySpec{Within: "5s"}}
	b := result.NewBuilder()
	setGoverned(b, host)
	latest := resultOf(b)
	latest.Policy.Within = 0

	_, read := publish(t, latest)
	assert.Equal(t, 2500*time.Millisecond, read.Lifetime)
}

// largestResult has more IDs, wordings and sets than a Lease may list. Its failures have the odd IDs.
func largestResult(letter string, kinds []object.Finding) *result.Result {
	const failures = object.MaxListedIDs - 1000
	var checks []result.Check
	for i := range object.ID(failures) {
		finding := kinds[int(i)%len(kinds)]
		if finding.Failure != "" {
			finding.Failure = fmt.Sprint(i, strings.Repeat(letter, 300))
		}
		checks = append(checks, listed(2*i, object.Finding{Opinion: object.Passes}), listed(2*i+1, finding))
	}
	b := result.NewBuilder()
	b.SetHost(localHost("echo.", checks...))
	for i := range 2000 {
		host := localHost(fmt.Sprintf("h%d.", i))
		b.SetHost(host)
		setScope(b, host.Name, true, "a", "b", "c", fmt.Sprint("g", i))
	}
	return resultOf(b)
}

func TestTheLargestLeaseCanBeWrittenAndHasTheFailures(t *testing.T) {
	fails := []object.Finding{{Opinion: object.Fails, Standing: object.Out, Failure: "x"}}
	for name, latest := range map[string]*result.Result{
		"plain wordings":               largestResult("x", fails),
		"wordings that JSON lengthens": largestResult("<", fails),
		"every kind of finding":        largestResult("x", slices.Concat(everyFinding("x"), everyFinding("")[1:144])),
	} {
		t.Run(name, func(t *testing.T) {
			body, read := publish(t, latest)
			var lease leaseObject
			require.NoError(t, json.Unmarshal(body, &lease))
			size := len(lease.Metadata.Annotations[object.VerdictsAnnotation])
			require.NoError(t, validation.ValidateAnnotationsSize(lease.Metadata.Annotations), "%d bytes", size)

			assert.Positive(t, read.Sets.Len())
			for _, check := range latest.Host("echo.").Checks {
				if finding, _ := read.Findings.Get(check.ID); !check.Finding.IsRoutine() {
					require.Equal(t, check.Finding.Opinion, finding.Opinion, "passes are left out first")
				}
			}
		})
	}
}

func TestEachServerHasALeaseOfItsOwn(t *testing.T) {
	outside := kube.Credentials{File: "kubeconfig"}
	own := OwnLease(outside, ":53")
	assert.Equal(t, "kuadrant-coredns", own.Namespace)
	assert.Empty(t, names.IsDNS1123Subdomain(own.Name))
	assert.Equal(t, own, OwnLease(outside, ":53"))
	assert.NotEqual(t, own, OwnLease(outside, ":5353"))
}

func TestAPublishedFailureIsEscaped(t *testing.T) {
	list := findingList{indexOf: map[object.Finding]int{}, room: 1}
	list.add(1, object.Finding{Opinion: object.Fails, Failure: "a\nb\xff"})
	require.Len(t, list.groups, 1)
	assert.Equal(t, `a\nb\xff`, list.groups[0].Failure)
}
