package e2e

import (
	"fmt"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// With steering off, every address below comes from the operators, and with
// their 15-minute requeue they move only when they are nudged.
func TestFailoverThroughTheOperators(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Policies: true, Corefile: lab.Corefile{ActiveGroups: "steer off\nverify off"}})
	echo := lab.Example
	e.HealthyExample()
	for _, c := range e.Both {
		e.Must(c.Patch(lab.DNSPolicyPath, `{"spec":{"healthCheck":{"interval":"500ms","failureThreshold":1}}}`))
	}

	e.Run("both groups are answered over UDP and TCP", func(e *env) {
		for _, s := range e.Servers() {
			for _, network := range []string{"udp", "tcp"} {
				reply, err := lab.Exchange(network, s.Address, lab.Question(lab.TXTName(echo.Name), dns.TypeTXT))
				e.Must(err)
				text, err := lab.TextOf(reply)
				e.Must(err)
				assert.Equal(e.T, "version=1;groups=demo-01&&demo-02", text)
				assert.True(e.T, reply.Authoritative)
			}
			e.Must(s.HasAddresses(echo.Name, "127.0.1.80", "127.0.2.80"))
		}
	})

	e.Run("a cluster fails and recovers", func(e *env) {
		failing, survivor := e.Two, e.One
		failing.App.Fail(echo.Name)
		e.UntilSettled(echo.Name, survivor)
		untilActive(e, failing, echo, "False")
		e.UntilLogged(survivor.Server, fmt.Sprintf("Active groups of %s: [demo-01 demo-02] -> [%s]: %s: probe %s returned 503",
			echo.Name, survivor.Name, failing.Name, failing.Gateway))
		assert.Len(e.T, logLines(survivor.Server, failing.Gateway+" returned 503"), 1)
		e.UntilMetric(survivor.Server, fmt.Sprintf("coredns_activegroups_group_active{group=%q,scope=%q}", failing.Name, echo.Name), 0)

		failing.App.Recover(echo.Name)
		e.UntilSettled(echo.Name, e.Both...)
		untilActive(e, failing, echo, "True")
	})

	e.Run("the operators converge through a cache", testNudgesThroughACache)

	e.Run("when both fail the last set stands, also after a restart", func(e *env) {
		e.One.App.Fail(echo.Name)
		e.UntilSettled(echo.Name, e.Two)
		e.Two.App.Fail(echo.Name)
		for _, s := range e.Servers() {
			e.UntilLogged(s, "No group of "+echo.Name+" is healthy: answering with [demo-02]")
			e.Must(s.HasGroups(echo.Name, e.Two))
			e.Must(s.Restart(e.T.Context()))
			e.Must(s.HasGroups(echo.Name, e.Two))
			e.UntilSettled(echo.Name, e.Two)
		}
		e.One.App.Recover(echo.Name)
		e.Two.App.Recover(echo.Name)
		e.UntilSettled(echo.Name, e.Both...)
	})

	// An operator does this to itself when its second lookup of the TXT fails, and no status then shows a lag.
	e.Run("an authoritative record that has lost its endpoints is published again", func(e *env) {
		published, err := e.One.Authoritative()
		e.Must(err)
		const onlyText = `{"spec":{"endpoints":[{"dnsName":%q,"recordType":"TXT","targets":["nothing else"]}]}}`
		e.Must(e.One.Patch(lab.RecordsPath+"/"+published[0].Metadata.Name, onlyText, "left."+echo.Name))
		e.UntilSettled(echo.Name, e.Both...)
	})

	e.Run("wildcard, unchecked and undelegated hosts are published", func(e *env) {
		wildcard, unchecked, undelegated := labtest.Host("*.apps"), labtest.Host("unchecked"), labtest.Host("local")
		unchecked.Unchecked, undelegated.Undelegated = true, true
		e.Must(e.One.Put(e.One.Source(undelegated)))
		e.Healthy(wildcard)
		e.Healthy(unchecked)
		e.Until(func() error { return e.One.Server.HasAddresses(undelegated.Name, e.One.Gateway) })
		e.UntilAll(func(s *lab.Server) error { return s.HasGroups(undelegated.Name, e.One) })
		untilActive(e, e.One, undelegated, "True")
	})

	e.Run("a gateway that changes address stays active", func(e *env) {
		logged, moved := len(e.One.Server.Log()), echo
		moved.Address = e.Two.SpareGateway
		e.Must(e.Two.SetGatewayAddresses(moved.Address))
		e.UntilVerdict(e.Two, moved, true)
		e.Two.App.CloseAddress(e.Two.Gateway)
		e.UntilVerdict(e.Two, echo, false)
		e.UntilAll(func(s *lab.Server) error { return s.HasAddresses(echo.Name, e.One.Gateway, e.Two.SpareGateway) })

		// A later change proves that the servers have seen the old probe turn false.
		e.One.App.Fail(echo.Name)
		e.UntilAll(func(s *lab.Server) error { return s.HasGroups(echo.Name, e.Two) })
		assert.NotContains(e.T, e.One.Server.Log()[logged:], echo.Name+": [demo-01 demo-02] -> [demo-01]")
		e.One.App.Recover(echo.Name)
		e.UntilAll(func(s *lab.Server) error { return s.HasGroups(echo.Name, e.Both...) })
	})

	e.Run("without the permission to nudge it warns once and carries on", testForbiddenNudges)
}

func untilActive(e *env, c *lab.Cluster, h lab.Host, want string) {
	e.T.Helper()
	e.Until(func() error {
		record, err := c.Record(h.RecordName())
		if got := record.Status.Condition("Active"); err == nil && got != want {
			err = fmt.Errorf("%s: Active is %q, not %q", c.Name, got, want)
		}
		return err
	})
}
