package system

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kubectl/drill"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
	"example.com/coredns-activegroups/test/resolvers"
)

// incident is somebody on call for a database, with the command line and a phone.
type incident struct {
	*env
	db         lab.Host
	kubeconfig string
	phone      *browser
}

// testIncident has the primary fail, and later the standby. A name server restarts in each part.
func testIncident(t *testing.T) {
	options := resolvers.LabOptions("within 10s")
	options.Corefile.Status = true
	i := incident{env: labtest.Start(t, options), db: labtest.Host("db"), phone: newBrowser(t)}
	i.phone.emulate(390, 844, "light")
	i.Must(resolvers.Delegate(t.Context(), i.Lab))
	for _, c := range i.Both {
		_, err := c.Kubectl(t.Context(), databasePolicy, "apply", "-f", "-")
		i.Must(err)
	}
	i.Must(i.Publish(i.db))
	i.UntilSettled(i.db.Name, i.One)
	i.untilShown("demo-02", "standby")
	i.UntilLogged(i.Two.Server, "[demo-01] has the traffic")
	unbound, err := resolvers.StartUnbound(t.Context(), i.Lab)
	i.Must(err)
	i.Until(func() error { _, err := resolvers.Lookup(unbound.Address, i.db.Name); return err })
	assert.Contains(t, i.run("drill", i.db.Name, "--group", "demo-01"), "has manual failback")

	i.observe(unbound, func() { i.One.App.Hang(i.db.Name) })
	for _, s := range i.Servers() {
		i.UntilMetric(s, `coredns_activegroups_failed_over{host="db.k.example.com"}`, 1)
		i.UntilMetric(s, "coredns_activegroups_failover_duration_seconds_count", 1)
	}
	i.untilHistory(report.KindFailover)
	i.restart(i.Two)
	assert.Regexp(t, `(?s)demo-01 may return once it is healthy, and then only after a promotion.*`+
		`demo-01 \(home\): +check got no reply.*Rule, row 1: +Home gets failing replies`, i.run("status", "https://db.k.example.com/orders"))
	i.look("failed-over", "/host?name=db.k.example.com", "demo-01 is unhealthy; served by demo-02", "since")
	assert.Regexp(t, `(?s)unhealthy for.*got no reply.*Failover: took \d+\.\d s.*First failed check at`, i.phone.text("#timeline-demo-01"))

	const promotion = "kubectl activegroups promote demo-01 db.k.example.com"
	i.One.App.Recover(i.db.Name)
	i.untilShown("demo-01", "latched")
	entries := i.untilHistory(report.KindFailover, report.KindRecovery)
	i.look("latched", "/", "Degraded since "+clock(entries[0]), promotion)

	i.Two.App.Fail(i.db.Name)
	entries = i.untilHistory(report.KindFailover, report.KindRecovery, report.KindOutage)
	i.restart(i.One)
	i.untilShown("demo-02", "last-resort")
	i.Until(func() error {
		page, err := lab.Get("http://" + i.One.Server.StatusAddress + "/")
		if err == nil && !strings.Contains(page, "Outage since <time>"+clock(entries[2])) {
			err = errors.New("the outage counts from the restart")
		}
		return err
	})
	i.look("outage", "/?host=other", "Outage for 1 of 1 host: a promotion would end it.", "Outage since", promotion)
	i.look("outage-host", "/host?name=db.k.example.com", "a promotion would end the outage", "since", promotion)
	assert.Contains(t, i.run("status"), promotion)

	assert.Contains(t, i.run(strings.Fields(promotion)[2:]...), "serves the change")
	i.UntilServed(i.db.Name, i.One)
	i.untilHistory(report.KindFailover, report.KindRecovery, report.KindOutage, report.KindOutageEnd)
	i.restart(i.Two)
	i.Two.App.Recover(i.db.Name)
	i.untilHistory(report.KindFailover, report.KindRecovery, report.KindOutage, report.KindOutageEnd, report.KindRecovery)
	t.Log("\n" + i.run("history", i.db.Name))
	metrics, err := lab.Get("http://" + i.One.Server.MetricsAddress + "/metrics")
	i.Must(err)
	assert.NotContains(t, metrics, "failed_over{")
}

func (i *incident) command(args ...string) *exec.Cmd {
	if i.kubeconfig == "" {
		var err error
		i.kubeconfig, err = i.Advertise(i.T.Context())
		i.Must(err)
	}
	flags := []string{"--contexts", "demo-01,demo-02", "--nameservers", i.One.Server.Address + "," + i.Two.Server.Address}
	cmd := exec.CommandContext(i.T.Context(), lab.Bin("kubectl-activegroups"), append(flags, args...)...)
	cmd.Env = []string{"KUBECONFIG=" + i.kubeconfig, "HOME=" + i.Dir}
	return cmd
}

// run returns all that a command prints, which says how it has ended.
func (i *incident) run(args ...string) string {
	out, _ := i.command(args...).CombinedOutput()
	return string(out)
}

func (i *incident) observe(resolver *resolvers.Resolver, fail func()) {
	cmd := i.command("drill", i.db.Name, "--group", "demo-01", "--observe", "--timeout", "1m", "--resolvers", resolver.Address, "-o", "json")
	var out strings.Builder
	cmd.Stdout = &out
	stderr, err := cmd.StderrPipe()
	i.Must(errors.Join(err, cmd.Start()))
	notes := bufio.NewScanner(io.TeeReader(stderr, i.T.Output()))
	for notes.Scan() {
		if strings.Contains(notes.Text(), "cause the failure now") {
			fail()
		}
	}
	_ = cmd.Wait() // a busy machine may miss the objective
	var outcome drill.Outcome
	i.Must(json.Unmarshal([]byte(out.String()), &outcome))
	assert.Equal(i.T, []string{i.One.Gateway}, outcome.Left)
	require.Len(i.T, outcome.Sources, 3)
	assert.True(i.T, outcome.Sources[2].HasLeft)
	assert.Positive(i.T, outcome.Seconds)
	i.T.Logf("measured: clients had left after %.1f s; problems: %v", outcome.Seconds, outcome.Problems)
}

func (i *incident) restart(c *lab.Cluster) {
	c.Server.Kill()
	i.Must(c.Server.Start(i.T.Context()))
	i.Until(c.Server.Ready)
}

func (i *incident) untilShown(group, state string) {
	i.UntilAll(func(s *lab.Server) error {
		_, err := s.Metric(fmt.Sprintf(`coredns_activegroups_group_reason{group=%q,scope=%q,state=%q}`, group, i.db.Name, state))
		return err
	})
}

// untilHistory waits for each cluster's own, and returns the first's. It leaves out the changes by which a new host's groups arrive.
func (i *incident) untilHistory(want ...report.TransitionKind) (entries []report.Transition) {
	for _, c := range slices.Backward(i.Both) {
		i.Until(func() error {
			var found struct{ Transitions []report.Transition }
			cmd := i.command("history", i.db.Name, "-o", "json")
			cmd.Args[2] = c.Name
			out, err := cmd.Output()
			if err := errors.Join(err, json.Unmarshal(out, &found)); err != nil {
				return err
			}
			for entries = found.Transitions; len(entries) > 0 && entries[0].Kind == report.KindChange; {
				entries = entries[1:]
			}
			if !slices.EqualFunc(entries, want, func(entry report.Transition, kind report.TransitionKind) bool { return entry.Kind == kind }) {
				return fmt.Errorf("the history of %s does not have just %v: %s", c.Name, want, out)
			}
			return nil
		})
	}
	return entries
}

func clock(entry report.Transition) string { return entry.Time.Format("Jan 2 15:04:05") }

// look expects texts on the first screen of one of the primary's pages.
func (i *incident) look(name, path string, want ...string) {
	i.phone.open("http://" + i.One.Server.StatusAddress + path)
	i.phone.photograph("incident-" + name)
	for _, text := range want {
		assert.Contains(i.T, i.phone.value(firstScreen), text, name)
	}
	assert.Equal(i.T, "false", i.phone.value(scrollsSideways), name)
	i.phone.emulate(390, 2400, "light")
	i.phone.photograph("incident-" + name + "-whole")
	i.phone.emulate(390, 844, "light")
}
