package e2e

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// testServersDecision has the cases in which the probes alone call for something else than the name servers do.
func testServersDecision(e *env) {
	echo := labtest.Host("echo")
	const priority = "priority demo-01 demo-02\n"
	sh := newShell(e)
	for _, c := range e.Both {
		e.Must(c.AddServerPod(e.T.Context()))
	}
	// configure keeps the running `rise` and `fall` times, as any reload does.
	configure := func(options string, hasStatus bool) {
		e.Reconfigure(lab.Corefile{ActiveGroups: priority + options, Status: hasStatus})
		newShell(e)
	}
	const fullView = "This is the full view of the name servers: demo-01, demo-02."
	const statusIsOff = "`status` is off in its Corefile\nnote: going by the name servers' TXT"
	refusesDrainOf := func(e *env, group, why string) {
		refusal := shell{e, sh.kubeconfig}.ag(1, "drain "+group+" "+echo.Name)
		assert.Contains(e.T, refusal, group+" is the last healthy group of "+echo.Name)
		assert.Contains(e.T, refusal, why)
		assert.Empty(e.T, drainAnnotation(e, e.One, echo))
	}

	e.Run("a total outage", func(e *env) {
		sh := shell{e, sh.kubeconfig}
		configure("rise 1m", true)
		e.UntilServed(echo.Name, e.One)
		e.One.App.Fail(echo.Name)
		e.UntilServed(echo.Name, e.Two)
		e.UntilVerdict(e.One, echo, false)
		began := time.Now()
		e.Two.App.Fail(echo.Name)
		var status string
		e.Until(func() error {
			status = sh.ag(anyExit, "status")
			if !strings.HasPrefix(status, "Outage: no address works for 1 of 2 hosts") {
				return errors.New(status)
			}
			return nil
		})
		e.T.Log("\n" + status)
		var got struct {
			Hosts []struct{ OutageSince time.Time }
		}
		sh.agJSON(anyExit, "status "+echo.Name, &got)
		assert.WithinRange(e.T, got.Hosts[0].OutageSince, began, time.Now())

		configure("", true)
		e.Two.App.Recover(echo.Name)
		e.UntilAll(func(s *lab.Server) error { return hasState(s, echo, "demo-02", "active") })
		e.UntilVerdict(e.Two, echo, true)
	})

	e.Run("rise", func(e *env) {
		sh := shell{e, sh.kubeconfig}
		configure("rise 1m", true)
		e.One.App.Recover(echo.Name)
		e.UntilVerdict(e.One, echo, true)
		e.UntilAll(func(s *lab.Server) error { return hasState(s, echo, "demo-01", "(rise)") })
		untilClustersAloneCallFor(sh, echo, "demo-02")

		status := sh.ag(0, "status "+echo.Name)
		e.T.Log("\n" + status)
		assert.Regexp(e.T, `(?s)demo-01 +unhealthy .*\(rise\).*demo-02 +active`, status)
		assert.Contains(e.T, status, fullView)
		refusesDrainOf(e, "demo-02", "not yet for 1m0s (rise)")
		assert.Regexp(e.T, echo.Name+` +demo-02 +demo-02 +- +-`, sh.ag(0, "drain demo-01 --dry-run "+echo.Name))
		assert.NotContains(e.T, sh.ag(4, "check --parent "+e.Address()), "wrong-txt")

		configure("rise 1m", false)
		status = sh.ag(0, "status "+echo.Name)
		assert.Regexp(e.T, `(?s)demo-01 +unhealthy .*not yet for a whole run.*demo-02 +active`, status)
		assert.Contains(e.T, status, statusIsOff)
		refusesDrainOf(e, "demo-02", "not yet for a whole run")
	})

	e.Run("fall", func(e *env) {
		sh := shell{e, sh.kubeconfig}
		configure("", true)
		e.UntilServed(echo.Name, e.One)
		configure("fall 1m", true)
		e.One.App.Fail(echo.Name)
		e.UntilVerdict(e.One, echo, false)
		e.UntilAll(func(s *lab.Server) error { return hasState(s, echo, "demo-01", "(fall)") })
		// Only the name servers know of their `fall`.
		untilClustersAloneCallFor(sh, echo, "demo-02")
		assert.Regexp(e.T, `(?s)demo-01 +active .*\(fall\).*demo-02 +standby`, sh.ag(0, "status "+echo.Name))
		refusesDrainOf(e, "demo-02", "returned 503")
		assert.Regexp(e.T, echo.Name+` +demo-01 +demo-02 +127.0.1.80 +127.0.2.80`, sh.ag(0, "drain demo-01 --dry-run "+echo.Name))

		configure("fall 1m", false)
		assert.Regexp(e.T, `(?s)demo-01 +active .*the TXT names it.*demo-02 +standby`, sh.ag(4, "status "+echo.Name))
		refusesDrainOf(e, "demo-02", "returned 503")
		e.One.App.Recover(echo.Name)
		e.UntilVerdict(e.One, echo, true)
	})

	e.Run("a hang that only direct checks see", func(e *env) {
		sh := shell{e, sh.kubeconfig}
		const options = "within 5s"
		configure(options, true)
		e.One.App.Hang(echo.Name)
		e.UntilServed(echo.Name, e.Two)
		untilClustersAloneCallFor(sh, echo, "demo-02")
		assert.Regexp(e.T, `(?s)demo-01 +unhealthy .*got no reply.*demo-02 +active`, sh.ag(0, "status "+echo.Name))
		refusesDrainOf(e, "demo-02", "got no reply")

		configure(options, false)
		e.UntilServed(echo.Name, e.Two)
		assert.Regexp(e.T, `(?s)demo-01 +unhealthy .*demo-02 +active`, sh.ag(0, "status "+echo.Name))
		refusesDrainOf(e, "demo-02", "got no reply")
		e.One.App.Recover(echo.Name)
	})

	e.Reconfigure(lab.Corefile{})
	e.UntilSettled(echo.Name, e.Both...)
	e.UntilSettled(labtest.Host("shop").Name, e.Both...)
}

// untilClustersAloneCallFor waits for what the command line makes of the probes and the published verdicts, when it hears no name server.
func untilClustersAloneCallFor(sh shell, h lab.Host, group string) {
	nobody := sh.Address()
	sh.Until(func() error {
		var got struct{ Hosts []report.Host }
		sh.agJSON(3, "status --nameservers "+nobody+" --status-urls http://"+nobody+" "+h.Name, &got)
		if active := strings.Join(got.Hosts[0].Active, ","); active != group {
			return errors.New("the clusters call for " + active)
		}
		return nil
	})
}

// hasState returns nil if a server's state or reason for a group holds text.
func hasState(s *lab.Server, h lab.Host, group, text string) error {
	page, err := lab.Get("http://" + s.StatusAddress + "/api/v1/status?host=" + h.Name)
	if err != nil {
		return err
	}
	var view report.Report
	if err := json.Unmarshal([]byte(page), &view); err != nil {
		return err
	}
	found := view.Hosts[0].Group(group)
	if said := string(found.State) + ": " + found.Reason; !strings.Contains(said, text) {
		return errors.New(said)
	}
	return nil
}
