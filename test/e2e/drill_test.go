package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kubectl/drill"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// startDrill runs a drill beside the test. wait returns its report, once it has exited with want.
func startDrill(sh shell, args string) (cmd *exec.Cmd, wait func(want int) drill.Outcome) {
	ctx, cancel := context.WithTimeout(sh.T.Context(), lab.Patience)
	sh.T.Cleanup(cancel)
	cmd = exec.CommandContext(ctx, lab.Bin("kubectl-activegroups"), strings.Fields("--contexts demo-01,demo-02 -o json drill "+args)...)
	cmd.Env = []string{"KUBECONFIG=" + sh.kubeconfig, "HOME=" + sh.Dir}
	var out, errOut strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errOut
	sh.Must(cmd.Start())
	return cmd, func(want int) (outcome drill.Outcome) {
		_ = cmd.Wait() // the exit code says it
		require.Equal(sh.T, want, cmd.ProcessState.ExitCode(), "%s%s", &out, &errOut)
		if want >= 0 {
			require.NoError(sh.T, json.Unmarshal([]byte(out.String()), &outcome), &errOut)
		}
		return outcome
	}
}

func TestDrill(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Corefile: lab.Corefile{Status: true, ActiveGroups: "within 10s"}})
	shop := labtest.Host("shop")
	e.Healthy(shop)
	drains := func(e *env) string {
		out, err := e.Two.Kubectl(e.T.Context(), "", "get", "drains", "-o", "name")
		e.Must(err)
		return out
	}

	e.Run("it names a resolver that outlasts the TTL, and gives the traffic back", func(e *env) {
		// This cache keeps every answer for an hour.
		address := e.Address()
		host, port, _ := strings.Cut(address, ":")
		_, err := e.WriteFile("slow.Corefile", fmt.Sprintf(".:%s {\nbind %s\ncache {\nsuccess 1024 3600 3600\n}\nforward . %s\n}", port, host, e.One.Server.Address))
		e.Must(err)
		e.Must(e.NewProcess("slow-cache", lab.Bin("coredns"), "-conf", "slow.Corefile").Start())
		sh := newShell(e)
		// With only one group in the answers, the cache is sure to have it.
		sh.ag(0, "drain demo-02 "+shop.Name+" --wait")
		e.Until(func() error { _, err := lab.Exchange("udp", address, lab.Question(shop.Name, dns.TypeA)); return err })
		assert.Contains(e.T, sh.ag(1, "drill "+shop.Name+" --group demo-01"), "no other group is known to be able to take over")
		assert.Contains(e.T, sh.ag(1, "drill "+shop.Name+" --group demo-02"), "it is drained")
		sh.ag(0, "undrain demo-02 "+shop.Name+" --wait")

		printed := sh.ag(4, "drill "+shop.Name+" --group demo-01 --for 13s --resolvers "+address)
		e.T.Log("\n" + printed)
		assert.Regexp(e.T, `name server `+e.Two.Server.Address+` +\d+\.\d s`, printed)
		assert.Contains(e.T, printed, "FAILED: resolver "+address+" outlasts the TTL by at least")
		assert.Contains(e.T, printed, "demo-01 has its traffic back.")
		assert.Empty(e.T, drains(e))
		e.UntilServed(shop.Name, e.Both...)
	})

	e.Run("its Drain ends though the tool is killed", func(e *env) {
		cmd, wait := startDrill(newShell(e), shop.Name+" --group demo-02 --for 13s")
		e.UntilServed(shop.Name, e.One)
		e.Must(cmd.Process.Kill())
		wait(anyExit)
		e.UntilServed(shop.Name, e.Both...)
	})

	e.Run("it stops early if the other site fails", func(e *env) {
		_, wait := startDrill(newShell(e), shop.Name+" --group demo-02 --for 1h")
		e.UntilServed(shop.Name, e.One)
		e.One.App.Fail(shop.Name)
		outcome := wait(4)
		assert.Equal(e.T, "the request to "+e.One.Gateway+" returned 503", outcome.StoppedEarly)
		assert.Empty(e.T, drains(e), "the one that was left by the killed tool has been replaced")
		e.UntilServed(shop.Name, e.Two)
	})
}
