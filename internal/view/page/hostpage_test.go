package page

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

func TestAHostsPageShowsItsPolicyAndLatch(t *testing.T) {
	const db = "db.example.com."
	s := modeltest.NewServer()
	s.Govern("db", object.PolicySpec{Hosts: object.Hosts{db}, Priority: []object.Tier{{"a"}, {"b"}}, Failback: v1alpha1.FailbackManual})
	s.SetSite("b", db, object.Passing)
	for _, verdict := range []object.Verdict{object.Passing, object.Failing, object.Passing} {
		s.SetSite("a", db, verdict)
		s.Update()
	}
	view := View{Describer: report.Describer{Result: s.Update().Result, Steers: true}}

	page := get(Handler(func(report.Search) View { return view }), "/host?name=DB.example.com.")
	for _, want := range []string{"a waits for a promotion; served by b", "a, then b", "manual", "out until a promotion: a", "⊘ withheld"} {
		assert.Contains(t, page, want)
	}
}

func TestAnUnknownHostIsNotFound(t *testing.T) {
	for _, name := range []string{"", "nowhere.example.com", "%3Cimg%3E", "%ff..%5C"} {
		reply := request(http.MethodGet, "/host?name="+name)
		assert.Equal(t, http.StatusNotFound, reply.Code)
		assert.Contains(t, reply.Body.String(), "knows no host of that name")
		assert.NotContains(t, reply.Body.String(), "<img")
	}
}

func TestAChainWithALoopEnds(t *testing.T) {
	const name = "loop.example.com."
	s := modeltest.NewServer()
	s.SetSite("a", name, object.Passing, func(r *object.Record) {
		r.Endpoints = object.Pack(
			object.Endpoint{Name: name, Type: "CNAME", Targets: []string{"x." + name}, Routing: object.Routing{Geo: "IE"}},
			object.Endpoint{Name: "x." + name, Type: "CNAME", Targets: []string{name, "a"}, Routing: object.Routing{Weight: "7"}},
		)
	})
	assert.Equal(t, []chainName{
		{"loop.example.com", []branch{{Type: "CNAME", Target: "x.loop.example.com", Region: "IE"}}},
		{"x.loop.example.com", []branch{
			{Type: "CNAME", Target: "loop.example.com", Weight: "7"},
			{Type: "CNAME", Target: "a", Weight: "7", Withheld: true},
		}},
	}, chainOf(s.Update().Host(name), []string{"a"}).Names)
}

func TestATimelineHasEachStateWithItsOwnCause(t *testing.T) {
	now := time.Now()
	ago := func(minutes time.Duration) time.Time { return now.Add(-minutes * time.Minute) }
	change := func(at time.Time, host string, from, to decide.State, cause string) report.Transition {
		groups := []report.GroupChange{{Name: "a", From: from, To: to, Cause: cause}}
		return report.Transition{Time: at, Hosts: []string{host}, Groups: groups}
	}
	host := report.Host{Name: "shop", Groups: []report.Group{{Name: "a", State: decide.Unhealthy, Reason: "503", Since: ago(10)}}}

	// The failure came while the server was down, so the history lacks it.
	got := timelinesOf(host, []report.Transition{
		change(ago(20), "other", decide.Active, decide.Unhealthy, "not ours"),
		change(ago(40), "shop", decide.Drained, decide.Active, "healthy"),
		change(ago(80), "shop", decide.Active, decide.Drained, "drained"),
	}, now)

	assert.Equal(t, ago(90), got.Start)
	periods := got.Groups[0].Periods
	require.Len(t, periods, 4)
	for i, want := range []struct {
		state   decide.State
		cause   string
		minutes float64
	}{{decide.Unhealthy, "503", 10}, {decide.Active, "healthy", 30}, {decide.Drained, "drained", 40}, {decide.Active, "", 10}} {
		assert.Equal(t, want.state, periods[i].State)
		assert.Equal(t, want.cause, periods[i].Cause)
		assert.InDelta(t, 100*want.minutes/90, periods[i].Width, 0.01)
	}
}

func TestNoStateIsTakenToHaveLastedThroughAGap(t *testing.T) {
	now := time.Now().UTC()
	joined := report.Transition{Time: now.Add(-time.Hour), Hosts: []string{"shop"}, Groups: []report.GroupChange{{Name: "a", To: decide.Active}}}
	started := now.Add(-time.Minute)
	entries, isNew := report.History{joined}.WithGap(started)
	assert.True(t, isNew)
	_, isNew = entries.WithGap(started.Add(-time.Second))
	assert.False(t, isNew, "another replica has started too")

	host := report.Host{Name: "shop", Groups: []report.Group{{Name: "a", State: decide.Active, Since: started}}}
	entries.RestoreSince(&host, started)
	assert.Equal(t, started, host.Groups[0].Since)
	periods := timelinesOf(host, entries.NewestFirst(), now).Groups[0].Periods
	require.Len(t, periods, 2)
	assert.Equal(t, started, periods[0].From)
	assert.True(t, periods[1].IsCut)
	assert.Equal(t, []report.Transition{joined}, report.Search("").Among(entries))
}
