package compat

import (
	"bytes"
	"context"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"example.com/coredns-activegroups/test/lab"
)

// The exit codes.
const (
	exitDone     = 0
	exitFailed   = 1
	exitUsage    = 2
	exitPartial  = 3
	exitFindings = 4
)

// cli runs kubectl-activegroups.
type cli struct {
	t                *testing.T
	home, kubeconfig string
}

// result is the outcome of a command line.
type result struct {
	code           int
	stdout, stderr string
}

func (c cli) try(line string) result {
	ctx, cancel := context.WithTimeout(c.t.Context(), lab.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, lab.Bin("kubectl-activegroups"), strings.Fields(line)...)
	cmd.Env = []string{"HOME=" + c.home, "KUBECONFIG=" + c.kubeconfig}
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run() // the exit code says it
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// run returns the output of a command line that has to exit with code.
func (c cli) run(code int, line string) string {
	c.t.Helper()
	got := c.try(line)
	require.Equal(c.t, code, got.code, "%s\n%s%s", line, got.stdout, got.stderr)
	return got.stdout
}

// bothAsJSON are the flags that read both of the lab's clusters and print JSON.
const bothAsJSON = "--contexts demo-01,demo-02 -o json "

// facts describes the JSON of a command on both clusters.
func (c cli) facts(code int, line string) []string {
	c.t.Helper()
	return jsonFacts(c.t, c.run(code, bothAsJSON+line))
}

// flagLine matches a flag in the help: its shorthand, name, type and default.
var flagLine = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)(?: (\w+))?  .*?(?: \(default (.*)\))?$`)

func flagFacts(help string) []string {
	var facts []string
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, name, valueType, defaultValue := match[1], match[2], match[3], match[4]
		fact := strings.TrimSpace(name + " " + valueType)
		if defaultValue != "" {
			fact += " = " + defaultValue
		}
		facts = append(facts, fact)
		if shorthand != "" {
			facts = append(facts, shorthand+" is "+name)
		}
	}
	return facts
}

func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	c := cli{t: t, home: t.TempDir()}
	var facts []string
	for _, command := range released(t, "commands.txt") {
		help := strings.ReplaceAll(c.run(exitDone, command+" --help"), c.home, "$HOME")
		// For an unknown subcommand, the help is its parent's.
		assert.Regexp(t, `Usage:\n +kubectl activegroups `+command+`\s`, help)
		flags := flagFacts(help)
		require.NoError(t, containsAll(flags, released(t, "flags-of-every-command.txt")), command)
		for _, flag := range flags {
			facts = append(facts, command+" "+flag)
		}
	}
	requireReleased(t, "flags.txt", facts)
	assert.Contains(t, c.run(exitDone, "--version"), "version")
	assert.Contains(t, c.run(exitDone, "-v"), "version")
}

func TestWrongCommandLines(t *testing.T) {
	t.Parallel()
	c := cli{t: t, home: t.TempDir()}
	for _, line := range []string{
		"no-such-command", "peer no-such-command", "status --no-such-flag", "status -o no-such-format",
		"status --contexts no-such-context", "drain", "drain demo-01 host.example.com --all", "dtc approve",
	} {
		c.run(exitUsage, line)
	}
}

// newCLI lets the command line find the lab's servers with the Corefiles that they have now.
func newCLI(e *env) cli {
	e.T.Helper()
	kubeconfig, err := e.Advertise(e.T.Context())
	e.Must(err)
	return cli{t: e.T, home: e.Dir, kubeconfig: kubeconfig}
}

func testStatusCommand(e *env) {
	// The time since which a group has had its state comes from the operator's condition.
	const isTrue = `"status":"True","reason":"Set","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"`
	setStatus(e, e.One, allFailed, `"conditions":[{"type":"ReadyForDelegation",`+isTrue+`},{"type":"Active",`+isTrue+`}]`)
	c := newCLI(e)
	facts := slices.Concat(c.facts(exitDone, "status"), c.facts(exitPartial, "status --nameservers "+e.Address()))
	requireReleased(e.T, "json/status.txt", facts)

	asYAML, err := yaml.YAMLToJSON([]byte(c.run(exitDone, "--contexts demo-01,demo-02 -o yaml status "+echo.Name)))
	e.Must(err)
	assert.Contains(e.T, jsonFacts(e.T, string(asYAML)), `hosts[].name = "echo.k.example.com"`)
	c.run(exitFailed, bothAsJSON+"status nobody.example.com")
}

func testDrainCommands(e *env) {
	c := newCLI(e)
	requireReleased(e.T, "json/drain.txt", c.facts(exitDone, "drain demo-02 --wait "+echo.Name))
	for _, cluster := range e.Both {
		assert.Equal(e.T, "demo-02", annotationsOf(e, cluster, echo)["activegroups/drain"])
		e.Must(cluster.Server.Serves(echo.Name, e.One))
	}
	c.run(exitFailed, bothAsJSON+"drain demo-01 "+echo.Name)
	assert.Contains(e.T, c.facts(exitDone, "undrain demo-02 --all --dry-run"), "dryRun = true")

	requireReleased(e.T, "json/undrain.txt", c.facts(exitDone, "undrain demo-02 --wait "+echo.Name))
	for _, cluster := range e.Both {
		e.Must(cluster.Server.Serves(echo.Name, e.Both...))
	}
}

func testPeerCommands(e *env) {
	c := newCLI(e)
	facts := slices.Concat(
		c.facts(exitDone, "peer add"),
		c.facts(exitDone, "peer renew"),
		c.facts(exitDone, "peer renew --before 8760h"),
		c.facts(exitFailed, "peer add demo-02 --api-url https://"+e.Address()),
	)
	requireReleased(e.T, "json/peer.txt", facts)
	requireReleased(e.T, "json/peer-secret.txt", jsonFacts(e.T, get(e, e.Two, secretsPath+"/demo-01")))
}
