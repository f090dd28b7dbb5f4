package e2e

import (
	"errors"
	"fmt"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
)

func testNudgesThroughACache(e *env) {
	echo := lab.Example
	for _, c := range e.Both {
		cache := c.NewServer("cache-"+c.Name, lab.Corefile{})
		// The minimum makes it hold every answer for the TXT's whole TTL.
		cache.Corefile.Whole = fmt.Sprintf(".:%s {\n%scache 10 {\nsuccess 100 10 10\n}\nforward . %s\n}\n", cache.Port(), cache.Preamble(), c.Server.Address)
		e.Must(errors.Join(cache.Start(e.T.Context()), c.SetOperatorResolver(cache.Address)))
		e.Must(cache.HasGroups(echo.Name, e.Both...))
	}
	e.Two.App.Fail(echo.Name)
	timed(e, "application failure to the operators' records, through a cache", func() { e.UntilSettled(echo.Name, e.One) })
	for _, c := range e.Both {
		e.Must(c.SetOperatorResolver(c.Server.Address))
	}
	e.Two.App.Recover(echo.Name)
	e.UntilSettled(echo.Name, e.Both...)
}

func testForbiddenNudges(e *env) {
	ns1, echo := e.One.Server, lab.Example
	const role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/activegroups-server"
	e.Must(e.One.Patch(role, `{"rules":[{"apiGroups":["kuadrant.io"],"resources":["dnsrecords","dnshealthcheckprobes"],"verbs":["list","watch"]}]}`))
	e.One.Operator.Kill()
	e.Two.App.Fail(echo.Name)
	e.Until(func() error { return ns1.HasGroups(echo.Name, e.One) })
	e.Until(func() error {
		if refused, _ := ns1.Metric(`coredns_activegroups_nudges_total{result="forbidden"}`); refused < 2 {
			return errors.New("fewer than two nudges were refused")
		}
		return nil
	})
	assert.Len(e.T, logLines(ns1, "May not nudge"), 1)
	e.Two.App.Recover(echo.Name)
	e.Until(func() error { return ns1.HasGroups(echo.Name, e.Both...) })
}
