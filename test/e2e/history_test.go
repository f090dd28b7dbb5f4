package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// TestHistory plays an incident before three replicas, and reads it back after they have all restarted.
func TestHistory(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{})
	host := labtest.Host("incident")
	e.Healthy(host)
	e.Reconfigure(lab.Corefile{Status: true})
	replicas := withReplicas(e, e.One, "h")
	sh := newShell(e)

	read := func() []report.Transition {
		var found struct{ Transitions []report.Transition }
		sh.agJSON(0, "history "+host.Name+" --since 10m", &found)
		return found.Transitions
	}
	// The host's groups may have arrived one by one, so only what follows the drain is compared.
	fromDrain := func(transitions []report.Transition) []report.TransitionKind {
		var kinds []report.TransitionKind
		for _, entry := range transitions {
			if len(kinds) > 0 || entry.Kind == report.KindDrain {
				kinds = append(kinds, entry.Kind)
			}
		}
		return kinds
	}
	var want []report.TransitionKind
	untilStored := func(kind report.TransitionKind) {
		want = append(want, kind)
		e.Until(func() error {
			if got := fromDrain(read()); !slices.Equal(got, want) {
				return fmt.Errorf("the history has %v, not %v", got, want)
			}
			return nil
		})
	}

	sh.ag(0, "drain demo-02 "+host.Name+" --reason kernel")
	untilStored(report.KindDrain)
	sh.ag(0, "undrain demo-02 "+host.Name)
	untilStored(report.KindUndrain)
	e.Two.App.Fail(host.Name)
	untilStored(report.KindFailover)
	// In an outage the set is the one that the operators last read, so a lagging one would add a move.
	e.UntilSettled(host.Name, e.One)
	for _, s := range replicas {
		untilServes(e, s, host.Name, e.One)
		untilNothingLags(e, s)
	}
	rested := nudgesReceived(e)
	untilHeartbeats(e, 4)
	assert.InDelta(t, rested, nudgesReceived(e), 0, "steady state writes nothing")

	e.One.App.Fail(host.Name)
	untilStored(report.KindOutage)
	e.One.App.Recover(host.Name)
	untilStored(report.KindOutageEnd)

	for _, text := range []string{"demo-02: drained", "the drain has ended", "outage has started", "outage has ended"} {
		assert.Equal(e.T, 1, eventCount(e, host, text), text)
	}
	assert.Contains(e.T, e.One.Server.Log(), "No group of "+host.Name+" is healthy")
	assert.Contains(e.T, e.One.Server.Log(), "The total outage of "+host.Name+" has ended")
	assert.Regexp(e.T, `drain +incident.k.example.com +demo-02 active -> drained +demo-01 +\w\S* +- +demo-02: drained by .*kernel`,
		sh.ag(0, "history "+host.Name))
	t.Log(sh.ag(0, "history"))
	assert.Contains(e.T, sh.ag(1, "history --as nobody"), "forbidden: you need `get` on the ConfigMap activegroups-history")

	// So far, the last entry may have been stored only in the other cluster.
	e.Until(func() error {
		if stdout, _ := sh.run(0, "kubectl activegroups --contexts demo-01 history"); !strings.Contains(stdout, string(report.KindOutageEnd)) {
			return errors.New("demo-01 has yet to store the end of the outage")
		}
		return nil
	})
	for _, s := range replicas {
		s.Kill()
	}
	e.Must(e.One.ApplyRoles(e.T.Context()))
	e.Must(e.One.Server.Start(e.T.Context()))
	var shown report.Report
	e.Until(func() error {
		body, err := lab.Get("http://" + e.One.Server.StatusAddress + "/api/v1/status?host=" + host.Name)
		if err != nil {
			return err
		}
		shown = report.Report{}
		e.Must(json.Unmarshal([]byte(body), &shown))
		slices.Reverse(shown.Transitions)
		if got := fromDrain(shown.Transitions); !slices.Equal(got, want) {
			return fmt.Errorf("after a restart the page has %v, not %v", got, want)
		}
		return nil
	})
	require.Len(e.T, shown.Hosts, 1)
	failover := shown.Transitions[len(shown.Transitions)-3]
	assert.WithinDuration(e.T, failover.Time, shown.Hosts[0].Group(e.Two.Name).Since, 0)
}

// eventCount adds up the first cluster's Events on a record that hold text.
func eventCount(e *env, h lab.Host, text string) (count int) {
	var list struct {
		Items []struct {
			Message string
			Count   int
		}
	}
	e.Must(e.One.Call(http.MethodGet, "/api/v1/events?fieldSelector=reason=ActiveGroupsChanged,involvedObject.name="+h.RecordName(), nil, &list))
	for _, event := range list.Items {
		if strings.Contains(event.Message, text) {
			count += event.Count
		}
	}
	return count
}

func nudgesReceived(e *env) float64 {
	count, err := e.One.RecordPatches(e.T.Context())
	e.Must(err)
	return count
}

func untilNothingLags(e *env, s *lab.Server) {
	e.Until(func() error {
		page, err := lab.Get("http://" + s.MetricsAddress + "/metrics")
		if strings.Contains(page, "operator_lag_seconds{") {
			return fmt.Errorf("%s says that an operator lags", s.Name)
		}
		return err
	})
}
