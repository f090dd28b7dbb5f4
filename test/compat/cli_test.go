package compat

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
)

// cli runs kubectl-activegroups with an environment, and returns its exit code and all that it printed.
func cli(t *testing.T, environment []string, line string) (code int, output string) {
	cmd := exec.CommandContext(t.Context(), lab.Bin("kubectl-activegroups"), strings.Fields(line)...)
	cmd.Env = environment
	printed, _ := cmd.CombinedOutput() // the exit code says it
	return cmd.ProcessState.ExitCode(), string(printed)
}

func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	environment := []string{"HOME=" + t.TempDir()}
	ofEveryCommand := released(t, "flags-of-every-command.txt")
	for _, line := range released(t, "commands.txt") {
		command, flags, _ := strings.Cut(line, ":")
		code, help := cli(t, environment, command+" --help")
		assert.Zero(t, code, help)
		// For an unknown subcommand, the help is its parent's.
		assert.Regexp(t, `Usage:\n +kubectl activegroups `+command+`\s`, help)
		for _, flag := range append(strings.Fields(flags), ofEveryCommand...) {
			assert.Regexp(t, `(?m)^ +(-\w, )?`+flag+`[ ,]`, help, command)
		}
	}
}
