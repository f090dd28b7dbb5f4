package e2e

import (
	"testing"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func TestThreeClusters(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Secondaries: 1, Links: true})
	secondary, echo := e.Clusters[2], labtest.Host("echo")
	e.Healthy(echo)

	e.Run("a secondary's group leaves and rejoins", func(e *env) {
		secondary.App.Fail(echo.Name)
		e.UntilServed(echo.Name, e.Both...)
		e.Until(func() error { return e.Published(echo.Name, e.Both...) })
		secondary.App.Recover(echo.Name)
		e.UntilServed(echo.Name, e.Clusters...)
	})
}
