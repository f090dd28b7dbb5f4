package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/check"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// referenceHost has the reference DNSPolicy's probe, which needs a minute or more to turn false.
func referenceHost(label string) lab.Host {
	return lab.Host{Name: label + "." + lab.Zone, Interval: "30s", FailureThreshold: 2, AddressTTL: 60}
}

// auditPeers returns the flags that make an API server log each request from another cluster's name server.
func auditPeers(t *testing.T) []string {
	const policy = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["ResponseStarted", "ResponseComplete"],
		"rules": [{"level": "Metadata", "users": ["system:serviceaccount:kuadrant-coredns:activegroups-peer"]}]}`
	path := filepath.Join(t.TempDir(), "audit.json")
	require.NoError(t, os.WriteFile(path, []byte(policy), 0o600))
	return []string{"--audit-policy-file=" + path, "--audit-log-path=-"}
}

// What must not move is tested with `within 15s`. On a busy machine a name server can really miss
// the heartbeats of `within 5s`, and its peers are then right to go by their own checks.
func TestWithin(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{
		APIFlags: auditPeers(t),
		Corefile: lab.Corefile{ActiveGroups: "within 15s\npriority demo-01 demo-02"},
	})
	echo := referenceHost("echo")
	e.Must(e.Publish(echo))
	for _, c := range e.Both {
		e.UntilVerdict(c, echo, true)
	}
	e.UntilSettled(echo.Name, e.One)

	e.Run("one failed request moves nothing", func(e *env) {
		before, steady := transitionsOn(e), e.Traffic(e.Servers(), echo.Name)
		// Only the home server's failure could count, so the other's requests are kept away.
		e.One.App.CutOff(e.Two.Server)
		var requests atomic.Int32
		e.One.App.Handle(echo.Name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.UserAgent() == check.UserAgent && requests.Add(1) == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}))
		e.Until(func() error {
			if requests.Load() < 3 {
				return errors.New("too few requests have followed the failure")
			}
			return nil
		})
		steady.StopUnmoved(e.One)
		assert.Equal(e.T, before, transitionsOn(e))
		e.One.App.Reconnect(e.Two.Server)
		untilMetricGrows(e, e.Two.Server, passedChecksMetric, 8)
	})

	e.Reconfigure(lab.Corefile{ActiveGroups: "within 5s"})
	failing, hung := referenceHost("failing"), referenceHost("hung")
	wildcard, unchecked := referenceHost("*.apps"), referenceHost("unchecked")
	unchecked.Unchecked = true
	hosts := []lab.Host{echo, failing, hung, wildcard, unchecked}
	// Publishing them all first lets them settle at the same time.
	for _, h := range hosts {
		e.Must(e.Publish(h))
	}
	for _, h := range hosts {
		e.Healthy(h)
	}

	e.Run("every TTL of an answer is capped", func(e *env) {
		for _, s := range e.Servers() {
			for _, h := range hosts {
				answer := ask(e, s, strings.Replace(h.Name, "*", "anything", 1), dns.TypeA).Answer
				assert.Len(e.T, answer, 4, "three CNAMEs and an address")
				for _, rr := range answer {
					assert.EqualValues(e.T, 1, rr.Header().Ttl, rr.String())
				}
			}
		}
	})

	e.Run("an application that returns 503 leaves before its probe turns false", func(e *env) {
		e.Two.App.Fail(failing.Name)
		timed(e, "503 to dropped on both servers", func() { e.UntilServed(failing.Name, e.One) })
		assert.True(e.T, probeIs(e, e.Two, failing, true))
		e.Two.App.Recover(failing.Name)
		e.UntilSettled(failing.Name, e.Both...)
	})

	e.Run("so does one that hangs, and the command line agrees", func(e *env) {
		e.Two.App.Hang(hung.Name)
		timed(e, "hang to dropped on both servers", func() { e.UntilServed(hung.Name, e.One) })
		assert.True(e.T, probeIs(e, e.Two, hung, true))
		e.UntilSettled(hung.Name, e.One)
		assertCommandLineSeesHang(e, hung)
		e.Two.App.Recover(hung.Name)
		e.UntilServed(hung.Name, e.Both...)
	})

	e.Run("a refused port takes out a wildcard and an unchecked host too", func(e *env) {
		e.Two.App.Stop()
		timed(e, "refused port to dropped on both servers", func() { e.UntilServed(echo.Name, e.One) })
		assert.True(e.T, probeIs(e, e.Two, echo, true))
		for _, h := range hosts {
			e.UntilServed(h.Name, e.One)
		}
		e.Must(e.Two.App.Start())
		for _, h := range hosts {
			e.UntilServed(h.Name, e.Both...)
		}
	})

	e.Run("each server has published one Lease, and has only read from its peer", func(e *env) {
		verb := regexp.MustCompile(`"verb":"(\w+)"`)
		for _, c := range e.Both {
			published := verdictsIn(e, c)
			require.Len(e.T, published, 1)
			assert.Equal(e.T, 2, published[0].Version)

			audit := c.API.Log()
			assert.Contains(e.T, audit, `"resource":"leases"`)
			for _, match := range verb.FindAllStringSubmatch(audit, -1) {
				require.Contains(e.T, []string{"get", "list", "watch"}, match[1])
			}
		}
	})
}

// assertCommandLineSeesHang asks again until it agrees, because on a busy machine other checks can fail for a moment.
func assertCommandLineSeesHang(e *env, hung lab.Host) {
	sh := newShell(e)
	until := func(condition func() error) {
		e.T.Helper()
		e.Must(e.Poll(e.T.Context(), 500*time.Millisecond, lab.Patience, condition))
	}

	until(func() error {
		var status struct {
			Hosts []struct {
				Active       []string
				ServersAgree bool
				Groups       []struct{ Name, State string }
			}
		}
		sh.agJSON(0, "status "+hung.Name, &status)
		if got := fmt.Sprint(status.Hosts); got != "[{[demo-01] true [{demo-01 active} {demo-02 unhealthy}]}]" {
			return fmt.Errorf("the status is %s", got)
		}
		return nil
	})
	assert.Contains(e.T, sh.ag(0, "status "+hung.Name), "direct check of 127.0.2.80 got no reply in 1s")

	until(func() error {
		var result struct {
			Findings  []finding
			WorstCase struct {
				Host, Unbounded string
				Seconds         float64
			}
			Objective struct{ WithinSeconds float64 }
		}
		// The lab has no parent zone, and without --parent the system's resolver would be asked for one.
		sh.agJSON(anyExit, "check --parent "+e.One.Server.Address, &result)
		found := slices.DeleteFunc(result.Findings, func(f finding) bool { return f.Check == "delegation" })
		if len(found) != 1 || found[0].Problem != "Group demo-02 is unhealthy for "+hung.Name {
			return fmt.Errorf("check finds %+v", found)
		}
		exported, err := e.One.Server.Metric(fmt.Sprintf("coredns_activegroups_worst_case_seconds{check=%q,host=%q}", "request", hung.Name))
		if err != nil {
			return err
		}
		assert.Empty(e.T, result.WorstCase.Unbounded)
		assert.InDelta(e.T, exported, result.WorstCase.Seconds, 0.01)
		assert.InDelta(e.T, 5, result.Objective.WithinSeconds, 0)
		assert.LessOrEqual(e.T, result.WorstCase.Seconds, result.Objective.WithinSeconds)
		return nil
	})
}
