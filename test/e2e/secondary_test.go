package e2e

import (
	"testing"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func TestASecondaryCluster(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Secondaries: 1})
	secondary, echo := e.Clusters[2], labtest.Host("echo")
	e.Healthy(echo)

	e.Run("a secondary's group leaves and rejoins", func(e *env) {
		secondary.App.Fail(echo.Name)
		e.UntilServed(echo.Name, e.Both...)
		e.Until(func() error { return e.Published(echo.Name, e.Both...) })
		secondary.App.Recover(echo.Name)
		e.UntilServed(echo.Name, e.Clusters...)
	})

	e.Run("a secondary's gateway leaves and returns with the operators stopped", func(e *env) {
		for _, c := range e.Clusters {
			c.Operator.Kill()
		}
		e.Traffic(e.Servers(), echo.Name)
		e.Must(secondary.SetVerdict(secondary.ProbeName(echo), false))
		timed(e, "secondary's probe to both servers' answers, leaving", func() { e.UntilServed(echo.Name, e.Both...) })
		e.Must(secondary.SetVerdict(secondary.ProbeName(echo), true))
		timed(e, "secondary's probe to both servers' answers, returning", func() { e.UntilServed(echo.Name, e.Clusters...) })
	})
}
