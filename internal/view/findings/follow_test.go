package findings

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/logging/logtest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

func TestEachFindingIsLoggedOnceAndListedWhileItLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logged := logtest.Capture(t)
		s, feed := modeltest.NewServerWith(policy.Policy{Verify: policy.VerifyOff}), result.NewFeed()
		unsteered := func(string) report.Serving { return report.Serving{} }
		w := Follow(t.Context(), feed, Config{Serving: func() report.ServingFunc { return unsteered }})
		publish := func(within time.Duration) (checks []string) {
			update := s.Update()
			update.Policy.Within = within
			feed.Publish(update.Result, update.Changed)
			time.Sleep(objectiveInterval + shortestPause)
			for _, found := range w.Findings() {
				checks = append(checks, found.Check)
			}
			return checks
		}

		s.SetSite("a", echo, object.Passing)
		s.SetSite("b", echo, object.Passing, func(r *object.Record) { r.Refusals.Source = "it is bad" })
		assert.Equal(t, []string{"refused-record"}, publish(0))
		assert.Equal(t, []string{"objective-missed", "refused-record"}, publish(10*time.Second))
		s.SetSite("b", echo, object.Passing)
		assert.Empty(t, publish(0))

		for _, line := range []string{
			"In cluster b: DNSRecord /echo.k.example.com. is ignored: it is bad",
			"`within 10s` is not met; hosts that miss it: 1. The first is echo.k.example.com", "`within 10s` is met for every host",
		} {
			assert.Equal(t, 1, strings.Count(logged.String(), line), line)
		}
	})
}
