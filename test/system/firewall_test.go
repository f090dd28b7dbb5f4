package system

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
	"example.com/coredns-activegroups/test/netns"
	"example.com/coredns-activegroups/test/resolvers"
)

// firewalledGroup is the group ID of the name server that the firewall singles out.
const firewalledGroup = 5302

// This test is not parallel, because the firewall would cut off other labs' gateways too.
func TestDroppedPacketsWithin5s(t *testing.T) {
	// The second cluster alone serves, so a resolver always holds the address that is at stake.
	e := labtest.Start(t, resolvers.LabOptions("within 5s\npriority demo-02 demo-01"))
	ns2 := e.Two.Server
	ns2.Command = netns.InGroup(firewalledGroup, ns2.Command)
	fromTheStart, err := netns.DropFromGroup(firewalledGroup, e.Two.Gateway)
	e.Must(err)
	e.Must(resolvers.Delegate(t.Context(), e.Lab))

	// The operators probe once, so whatever moves is moved by the name servers' own checks.
	echo := labtest.Host("echo")
	echo.Interval = "1h"
	e.Must(e.Publish(echo))
	e.UntilVerdict(e.One, echo, true)
	e.UntilVerdict(e.Two, echo, true)
	e.UntilSettled(echo.Name, e.Two)

	e.Run("a server that never reached its gateway takes nothing out", func(e *env) {
		traffic := e.Traffic(e.Servers(), echo.Name)
		untilLongFailing(e, ns2, object.NoOpinion)
		e.Must(fromTheStart.Lift())
		untilAllChecksPass(e, ns2)
		traffic.StopUnmoved(e.Two)
	})

	e.Run("nor does one that loses it while its peer still connects", func(e *env) {
		traffic := e.Traffic(e.Servers(), echo.Name)
		later, err := netns.DropFromGroup(firewalledGroup, e.Two.Gateway)
		e.Must(err)
		untilLongFailing(e, ns2, object.CannotConnect)
		e.Must(later.Lift())
		untilAllChecksPass(e, ns2)
		traffic.StopUnmoved(e.Two)
	})

	e.Run("a client leaves a gateway that drops every packet", func(e *env) {
		unbound, err := resolvers.StartUnbound(e.T.Context(), e.Lab)
		e.Must(err)
		// resolve fails the test on any reply without an address.
		resolve := func() string {
			answer, err := resolvers.Lookup(unbound.Address, echo.Name)
			e.Must(err)
			require.LessOrEqual(e.T, answer.Hdr.Ttl, uint32(1))
			return answer.A.String()
		}
		require.Equal(e.T, e.Two.Gateway, resolve())

		everyone, err := netns.Drop(e.Two.Gateway)
		e.Must(err)
		defer func() { e.Must(everyone.Lift()) }()
		e.Until(func() error {
			if resolve() != e.One.Gateway {
				return errors.New("the resolver still has the old address")
			}
			return e.OnAll(func(s *lab.Server) error { return s.Serves(echo.Name, e.One) })()
		})
		e.Until(func() error {
			resolve()
			return e.Settled(echo.Name, e.One)
		})
		require.Equal(e.T, e.One.Gateway, resolve())
		e.UntilVerdict(e.Two, echo, true)
	})
}

// untilLongFailing waits until a server has published that it cannot connect,
// and has then failed often enough for two more verdicts.
func untilLongFailing(e *env, s *lab.Server, opinion object.Opinion) {
	e.Until(func() error {
		findings, err := publishedFindings(s.Cluster)
		cannotConnect := func(f object.StoredFinding) bool {
			return f.OpinionName == opinion.String() && strings.HasPrefix(f.Failure, "could not connect")
		}
		if err == nil && !slices.ContainsFunc(findings, cannotConnect) {
			return fmt.Errorf("%s has published %v, and no %s connect", s.Name, findings, opinion)
		}
		return err
	})

	const failedChecks = `coredns_activegroups_direct_checks_total{result="failed"}`
	before, err := s.Metric(failedChecks)
	e.Must(err)
	e.Until(func() error {
		failed, err := s.Metric(failedChecks)
		if err == nil && failed < before+4 {
			return fmt.Errorf("only %v more checks have failed", failed-before)
		}
		return err
	})
}

func untilAllChecksPass(e *env, s *lab.Server) {
	doesNotPass := func(f object.StoredFinding) bool { return f.OpinionName != object.Passes.String() }
	e.Until(func() error {
		findings, err := publishedFindings(s.Cluster)
		if err == nil && slices.ContainsFunc(findings, doesNotPass) {
			return fmt.Errorf("%s still publishes %v", s.Name, findings)
		}
		return err
	})
}

// publishedFindings reads the Lease of a cluster's one name server.
func publishedFindings(c *lab.Cluster) ([]object.StoredFinding, error) {
	var leases struct {
		Items []struct{ Metadata lab.Metadata }
	}
	const path = "/apis/coordination.k8s.io/v1/namespaces/" + lab.ServerNamespace + "/leases"
	if err := c.Call(http.MethodGet, path, nil, &leases); err != nil {
		return nil, err
	}
	if len(leases.Items) != 1 {
		return nil, fmt.Errorf("%s has %d Leases, not one", c.Name, len(leases.Items))
	}
	var verdicts object.StoredVerdicts
	err := json.Unmarshal([]byte(leases.Items[0].Metadata.Annotations[object.VerdictsAnnotation]), &verdicts)
	return verdicts.Findings, err
}
