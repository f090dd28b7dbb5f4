package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/grid"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const writerMetric = "coredns_infobloxdtc_writer"

// mirrored is a lab with one host, whose active set is mirrored into a grid.
type mirrored struct {
	*env
	grid *grid.Grid
	host string
}

func (m mirrored) run(name string, test func(mirrored)) {
	m.Run(name, func(e *env) { test(mirrored{e, m.grid, m.host}) })
}

func (m mirrored) corefile(mode string) lab.Corefile {
	return lab.Corefile{Status: true, Plugins: fmt.Sprintf(
		"infobloxdtc {\ngrid %s\ninstallation lab\ncredentials %s\ndebounce 200ms\nresync 1s\nrate 100\n%s\n}", m.grid.URL, m.grid.Credentials, mode)}
}

func (m mirrored) server(c *lab.Cluster) string { return c.Name + "." + m.host }

func (m mirrored) untilEnabled(clusters ...*lab.Cluster) {
	m.T.Helper()
	var want []string
	for _, c := range clusters {
		want = append(want, m.server(c))
	}
	m.Until(func() error {
		if got := m.grid.Enabled(); !slices.Equal(got, want) {
			return fmt.Errorf("the grid has %v enabled, not %v", got, want)
		}
		return nil
	})
}

func TestInfobloxDTC(t *testing.T) {
	t.Parallel()
	e, echo := labtest.Start(t, lab.Options{}), labtest.Host("echo")
	e.Healthy(echo)
	g := grid.Start(t, grid.Owned("lab", echo.Name, e.One.Name), grid.Owned("lab", echo.Name, e.Two.Name), grid.Owned("other", echo.Name, "demo-03").Off())
	m := mirrored{e, g, echo.Name}

	m.run("a dry run", testDryRun)
	for _, c := range e.Both {
		out, err := c.Kubectl(t.Context(), "", "apply", "-f", inRepo("deploy/components/infoblox/state.yaml"), "-f", inRepo("deploy/components/infoblox/rbac.yaml"))
		require.NoError(t, err, out)
	}
	m.run("approval", testApproval)
	m.run("an application fails", testMirroredFailure)
	m.run("the writer is killed", testKilledWriter)
	m.run("the writer gets SIGTERM", testTerminatedWriter)

	assert.NotContains(t, strings.Join(g.History(), " "), "demo-03")
	for _, s := range e.Servers() {
		assert.NotContains(t, s.Log(), g.Password())
		assert.NotContains(t, s.Log(), "client=API")
	}
}

func testDryRun(m mirrored) {
	m.Reconfigure(m.corefile(""))
	m.Two.App.Fail(m.host)
	for _, s := range m.Servers() {
		m.UntilMetric(s, `coredns_infobloxdtc_pending_change{action="disable"`, 1)
		m.UntilLogged(s, "Not applied (mode dry-run)")
	}
	page, err := lab.Get("http://" + m.One.Server.StatusAddress + "/")
	m.Must(err)
	assert.Contains(m.T, page, m.server(m.Two))
	assert.Empty(m.T, m.grid.History())
}

func testApproval(m mirrored) {
	m.Reconfigure(m.corefile("mode approve"))
	sh := newShell(m.env)
	planToDisable := func(c *lab.Cluster) (id string) {
		m.Until(func() error {
			var got struct {
				Plans []struct {
					ID      string
					Changes []struct{ Server, Action string }
				}
			}
			// Until there is a writer, there is only an error.
			stdout, stderr := sh.run(anyExit, "kubectl activegroups --contexts demo-01,demo-02 -o json dtc plan")
			if json.Unmarshal([]byte(stdout), &got) != nil {
				return errors.New(stderr)
			}
			if len(got.Plans) != 1 || fmt.Sprint(got.Plans[0].Changes) != "[{"+m.server(c)+" disable}]" {
				return fmt.Errorf("the plans are %v", got.Plans)
			}
			id = got.Plans[0].ID
			return nil
		})
		return id
	}
	stale := planToDisable(m.Two)
	m.Two.App.Recover(m.host)
	m.One.App.Fail(m.host)
	m.UntilSettled(m.host, m.Two)
	current := planToDisable(m.One)
	assert.Contains(m.T, sh.ag(1, "dtc approve "+stale), "stale")
	assert.Contains(m.T, sh.ag(0, "dtc plan"), current)
	assert.Empty(m.T, m.grid.History())

	assert.Contains(m.T, sh.ag(0, "dtc approve "+current), "is applied")
	assert.Equal(m.T, []string{"disable " + m.server(m.One)}, m.grid.History())
	m.One.App.Recover(m.host)
	m.UntilSettled(m.host, m.Both...)
}

func testMirroredFailure(m mirrored) {
	m.Reconfigure(m.corefile("mode apply"))
	m.untilEnabled(m.Both...)
	m.UntilMetric(m.One.Server, writerMetric, 1)
	m.UntilMetric(m.Two.Server, writerMetric, 0)
	assert.Contains(m.T, newShell(m.env).ag(1, "dtc plan"), "none of these clusters has a writer in `mode approve`")

	m.grid.ExpireSessions()
	m.grid.Break(grid.Fault{Does: grid.LostReply, Call: grid.Disable, Times: 1})
	m.Two.App.Fail(m.host)
	m.untilEnabled(m.One)
	m.UntilLogged(m.One.Server, fmt.Sprintf(`disable server %q: enabled on [%[2]q %[3]q], disabled on [] -> enabled on [], disabled on [%[2]q %[3]q]: demo-02 is unhealthy`,
		m.server(m.Two), grid.MemberA, grid.MemberB))

	// A restore of the grid enables everything.
	m.grid.Edit(m.server(m.Two), func(s *grid.Server) { s.DisabledOn = nil })
	m.untilEnabled(m.One)
}

// testKilledWriter starts with only demo-01 enabled.
func testKilledWriter(m mirrored) {
	first, second := m.One.Server, m.One.NewServer("ns1-second", m.corefile("mode apply"))
	m.Must(second.Start(m.T.Context()))
	m.UntilLogged(second, "holds this cluster's Lease")

	written, disables := len(m.grid.History()), m.grid.Calls(grid.Disable)
	m.grid.Break(grid.Fault{Does: grid.Hang, Call: grid.Disable, Times: 1})
	m.Two.App.Recover(m.host)
	m.UntilVerdict(m.Two, labtest.Host("echo"), true)
	m.One.App.Fail(m.host)
	m.Until(func() error {
		if m.grid.Calls(grid.Disable) == disables {
			return errors.New("the writer has not begun to disable")
		}
		return nil
	})
	first.Kill()
	timed(m.env, "writer killed to change finished", func() { m.untilEnabled(m.Two) })
	assert.Equal(m.T, []string{"enable " + m.server(m.Two), "disable " + m.server(m.One)}, m.grid.History()[written:])

	<-second.End(syscall.SIGTERM)
	m.Must(first.Start(m.T.Context()))
}

func testTerminatedWriter(m mirrored) {
	first := m.One.Server
	first.Corefile = m.corefile("mode apply")
	first.Corefile.Plugins += "\nhealth " + m.Address() + " {\nlameduck 2s\n}"
	m.Must(first.Reload(m.T.Context()))
	m.UntilMetric(first, writerMetric, 1)
	lease := func(field string) string {
		out, err := m.One.Kubectl(m.T.Context(), "",
			"-n", "kuadrant-coredns", "get", "lease", "activegroups-dtc", "-o", "jsonpath={.spec."+field+"}")
		require.NoError(m.T, err, out)
		return out
	}
	require.NotEmpty(m.T, lease("holderIdentity"))

	// demo-01 has no other replica, so its Lease stays as the process left it.
	signalled := time.Now()
	<-first.End(syscall.SIGTERM)
	timed(m.env, "writer's exit to next writer", func() { m.UntilMetric(m.Two.Server, writerMetric, 1) })
	assert.Empty(m.T, lease("holderIdentity"))
	released, err := time.Parse(time.RFC3339Nano, lease("renewTime"))
	m.Must(err)
	assert.GreaterOrEqual(m.T, released.Sub(signalled), 2*time.Second, "the Lease is kept through lameduck")

	first.Corefile = m.corefile("mode apply")
	m.Must(first.Start(m.T.Context()))
	m.UntilMetric(first, writerMetric, 1)
	m.UntilMetric(m.Two.Server, writerMetric, 0)
}
