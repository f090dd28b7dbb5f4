package history

import (
	stdlog "log"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	clog "github.com/coredns/coredns/plugin/pkg/log"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging/logtest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

func TestEachChangeIsLoggedOnce(t *testing.T) {
	s := modeltest.NewServer()
	t.Cleanup(func() { stdlog.SetOutput(os.Stderr) })
	logged := func() string {
		var text strings.Builder
		stdlog.SetOutput(&text)
		report.Tell(nil, Log)(s.Update())
		return text.String()
	}
	drained := func(r *object.Record) { r.Drain = []string{"a"} }

	s.SetSite("a", echo, object.Passing)
	s.SetSite("b", echo, object.Passing)
	assert.Contains(t, logged(), "Active groups of echo.k.example.com: [] -> [a b]")
	s.SetSite("b", echo, object.Failing)
	assert.Contains(t, logged(), "[a b] -> [a]: b: probe b")
	s.SetSite("a", echo, object.Passing, drained)
	assert.Contains(t, logged(), "Drain not obeyed for echo.k.example.com")
	s.SetSite("a", echo, object.Failing, drained)
	assert.Contains(t, logged(), "No group of echo.k.example.com is healthy: answering with [a]")
	s.SetSite("a", echo, object.Failing, drained)
	assert.Empty(t, logged())
}

func TestATotalOutageIsLoggedAtBothEndsWithFields(t *testing.T) {
	s := modeltest.NewServer()
	s.SetSite("a", echo, object.Passing)
	s.Update()
	var text strings.Builder
	require.NoError(t, clog.Configure("json", &text))
	t.Cleanup(func() { assert.NoError(t, clog.Configure("text", os.Stderr)) })
	for _, verdict := range []object.Verdict{object.Failing, object.Passing} {
		s.SetSite("a", echo, verdict)
		report.Tell(nil, Log)(s.Update())
	}

	lines := strings.Split(strings.TrimSpace(text.String()), "\n")
	require.Len(t, lines, 4)
	assert.Contains(t, lines[0], `"host":"echo.k.example.com","kind":"outage","groups":["a"]`)
	assert.Contains(t, lines[0], `"cause":"a: probe a`)
	assert.Contains(t, lines[1], `"level":"WARN","msg":"No group of echo.k.example.com is healthy`)
	assert.Contains(t, lines[2], `"kind":"outage-end"`)
	assert.Contains(t, lines[3], "The total outage of echo.k.example.com has ended")
}

func TestAnOutageOfANewHostHasACause(t *testing.T) {
	s := modeltest.NewServer()
	s.SetSite("a", echo, object.Unknown)
	s.Update()
	var text strings.Builder
	stdlog.SetOutput(&text)
	t.Cleanup(func() { stdlog.SetOutput(os.Stderr) })

	s.SetSite("a", echo, object.Failing)
	report.Tell(nil, Log)(s.Update())
	assert.Contains(t, text.String(), "Groups of echo.k.example.com: a absent -> last-resort: a: probe a")
}

func TestDrainsObjectivesAndLastResortsAreLogged(t *testing.T) {
	t.Cleanup(func() { stdlog.SetOutput(os.Stderr) })
	synctest.Test(t, func(t *testing.T) {
		s := modeltest.NewServer()
		var rules RulesLog
		logged := func() string {
			var text strings.Builder
			stdlog.SetOutput(&text)
			update := s.Update()
			report.Tell(nil, Log)(update)
			rules.Write(update)
			return text.String()
		}
		s.Govern("shop", object.PolicySpec{Hosts: object.Hosts{echo}, Within: "10s", LastResort: []string{"192.0.2.99"}})
		s.SetSite("a", echo, object.Passing)
		assert.Contains(t, logged(), "shop to fail over within 10s: a check every 1.55s")
		s.SetSite("a", echo, object.Failing)
		assert.Contains(t, logged(), "answering with its last resort [192.0.2.99]")
		s.SetSite("a", echo, object.Passing)
		assert.Contains(t, logged(), "echo.k.example.com has left its last resort")

		from := time.Now().Add(time.Hour)
		drain := &object.Drain{Name: "kernel", Group: "b", From: from, Until: from.Add(time.Hour), By: "ann", Reason: "upgrade"}
		s.SetDrain("a", kube.Key{Name: drain.Name}, drain)
		assert.Empty(t, logged())
		time.Sleep(time.Hour)
		assert.Contains(t, logged(), "In cluster a: Drain kernel is running: group b, until 2000-01-01T02:00:00Z, by ann: upgrade")
		time.Sleep(time.Hour)
		assert.Contains(t, logged(), "In cluster a: Drain kernel has ended")
		assert.Empty(t, logged())
	})
}

func TestEachLatchIsLoggedOnce(t *testing.T) {
	const db = "db.example.com."
	logged := logtest.Capture(t)
	failedOver := func(counter int64) *object.LatchSpec {
		return &object.LatchSpec{Counter: counter, Serving: []string{"b"}, Tier: 1, Out: []string{"a"}, Why: "a: failed"}
	}
	promotion := &object.LatchSpec{Counter: 3, Serving: []string{"a"}, Why: object.WhyPromoted, By: "ada"}
	builder := result.NewBuilder()
	var before *decide.Decision
	for _, step := range []struct{ decided, stored *object.LatchSpec }{
		{failedOver(1), failedOver(1)},
		{failedOver(2), failedOver(1)},
		{failedOver(2), failedOver(2)},
		{promotion, promotion},
	} {
		scope := &result.Scope{Name: db, Decision: &decide.Decision{Latch: step.decided}, LocalLatch: &object.Latch{Spec: *step.stored}}
		builder.SetScope(scope, before, time.Now())
		before = scope.Decision
		decisions, changes := builder.Build()
		report.Tell(nil, Log)(result.Update{Result: &result.Result{Decisions: decisions}, Changed: changes})
	}
	assert.Equal(t, 2, strings.Count(logged.String(), "Latch "))
	assert.Contains(t, logged.String(), "Latch 2 of db.example.com: [b] has the traffic, and [a] waits for a promotion: a: failed")
	assert.Contains(t, logged.String(), "Latch 3 of db.example.com: [a] has the traffic: promoted by ada")
}
