package e2e

import (
	"errors"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// testServersDecision has a case in which the probes alone call for something else than the name servers do.
func testServersDecision(e *env) {
	sh, echo := newShell(e), labtest.Host("echo")
	const options = "priority demo-01 demo-02\nwithin 5s"
	e.Reconfigure(lab.Corefile{Status: true, ActiveGroups: options})
	e.UntilServed(echo.Name, e.One)
	assert.Regexp(e.T, `demo-01 +demo-02 +127.0.1.80 +127.0.2.80`, sh.ag(0, "drain demo-01 --dry-run "+echo.Name))

	e.One.App.Hang(echo.Name)
	e.UntilServed(echo.Name, e.Two)
	status := sh.ag(0, "status "+echo.Name)
	assert.Regexp(e.T, `(?s)demo-01 +unhealthy .*got no reply.*demo-02 +active`, status)
	assert.Contains(e.T, status, "This is the view of the name servers: demo-01, demo-02.")
	assert.Regexp(e.T, `demo-02 is the last healthy group.*got no reply`, sh.ag(1, "drain demo-02 "+echo.Name))

	noView := " --status-urls http://" + e.Address() + " " + echo.Name
	assert.Regexp(e.T, `(?s)demo-01 +unlisted .*demo-02 +active`, sh.ag(0, "status"+noView))
	assert.Contains(e.T, sh.ag(1, "drain demo-02"+noView), "--force")
	assert.Empty(e.T, drainAnnotation(e, e.One, echo))

	began := time.Now()
	e.Two.App.Hang(echo.Name)
	e.Until(func() error {
		if status := sh.ag(anyExit, "status"); !strings.HasPrefix(status, "Outage: no address works for 1 of 2 hosts") {
			return errors.New(status)
		}
		return nil
	})
	var got struct {
		Hosts []struct{ OutageSince time.Time }
	}
	sh.agJSON(anyExit, "status "+echo.Name, &got)
	assert.WithinRange(e.T, got.Hosts[0].OutageSince, began, time.Now())

	e.One.App.Recover(echo.Name)
	e.Two.App.Recover(echo.Name)
	e.Reconfigure(lab.Corefile{Status: true})
	e.UntilSettled(echo.Name, e.Both...)
	e.UntilSettled(labtest.Host("shop").Name, e.Both...)
}
