package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// shell is someone with kubectl and our plugin on their path.
type shell struct {
	*env
	kubeconfig string
}

func newShell(e *env) shell {
	kubeconfig, err := e.Advertise(e.T.Context())
	e.Must(err)
	return shell{e, kubeconfig}
}

// run runs a command line that has to exit with want.
func (s shell) run(want int, line string) (stdout, stderr string) {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(s.T.Context(), lab.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", line)
	cmd.WaitDelay = time.Second
	cmd.Env = []string{"KUBECONFIG=" + s.kubeconfig, "HOME=" + s.Dir, "PATH=" + lab.Bin("") + ":" + filepath.Dir(s.Kubectl())}
	var out, errOut bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = lab.Root(), &out, &errOut
	_ = cmd.Run() // the exit code says it
	if want >= 0 {
		require.Equal(s.T, want, cmd.ProcessState.ExitCode(), "%s\n%s%s", line, &out, &errOut)
	}
	assert.NotContains(s.T, out.String()+errOut.String(), "eyJ", "a token is printed")
	return out.String(), errOut.String()
}

const anyExit = -1

// ag runs the plugin through kubectl on both clusters, and returns all that it printed.
func (s shell) ag(want int, args string) string {
	s.T.Helper()
	stdout, stderr := s.run(want, "kubectl activegroups --contexts demo-01,demo-02 "+args)
	return stdout + stderr
}

func (s shell) agJSON(want int, args string, into any) {
	s.T.Helper()
	s.agJSONIn("demo-01,demo-02", want, args, into)
}

func (s shell) agJSONIn(contexts string, want int, args string, into any) {
	s.T.Helper()
	stdout, stderr := s.run(want, "kubectl activegroups --contexts "+contexts+" -o json "+args)
	require.NoError(s.T, json.Unmarshal([]byte(stdout), into), stderr)
}

func TestCommandLine(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Links: true, Corefile: lab.Corefile{Status: true}})
	echo, shop := labtest.Host("echo"), labtest.Host("shop")
	e.Healthy(echo)
	e.Healthy(shop)

	e.Run("status", func(e *env) {
		sh := newShell(e)
		e.Two.App.Fail(echo.Name)
		e.UntilSettled(echo.Name, e.One)
		table := sh.ag(0, "status --all")
		e.T.Log("\n" + table)
		assert.Regexp(e.T, `echo.k.example.com +demo-01 +active +\w+ +caught up +127.0.1.80( \(.*\))? +- +probe 127.0.1.80 passes`, table)
		assert.Regexp(e.T, `echo.k.example.com +demo-02 +unhealthy +\w+ +- +127.0.2.80 +probe 127.0.2.80 returned 503`, table)
		assert.Regexp(e.T, `shop.k.example.com +`+e.Two.Server.Address+` +version=1;groups=demo-01&&demo-02 +127.0.1.80,127.0.2.80`, table)

		var got struct {
			Version int
			Hosts   []struct {
				Active       []string
				ServersAgree bool
				Answers      []struct{ Addresses []string }
			}
		}
		sh.agJSON(0, "status ECHO.k.example.com.", &got)
		assert.Equal(e.T, "{1 [{[demo-01] true [{[127.0.1.80]} {[127.0.1.80]}]}]}", fmt.Sprint(got))
		assert.Contains(e.T, sh.ag(0, "status -o yaml"), "state: unhealthy")
		assert.Contains(e.T, sh.ag(1, "status nobody.example.com"), `has the host "nobody.example.com"`)
	})

	e.Run("the last healthy group is not drained", func(e *env) {
		sh := newShell(e)
		assert.Contains(e.T, sh.ag(1, "drain demo-01 --all"), "demo-01 is the last healthy group of echo.k.example.com")
		assert.Contains(e.T, sh.ag(1, "drain demo-2 --all"), `no cluster has the group "demo-2"`)
		assert.Contains(e.T, sh.ag(1, "undrain demo2 --all"), `no cluster has the group "demo2"`)
		assert.Contains(e.T, sh.ag(1, "undrain demo-02 --all -n default"), "has a host")
		assert.Empty(e.T, drainAnnotation(e, e.One, shop), "not even the hosts that could be")
		e.Two.App.Recover(echo.Name)
		e.UntilSettled(echo.Name, e.Both...)
	})

	e.Run("drain and undrain", func(e *env) {
		sh := newShell(e)
		e.Traffic(e.Servers(), echo.Name, shop.Name)
		assert.Regexp(e.T, `shop.k.example.com +demo-01,demo-02 +demo-01 +127.0.2.80`, sh.ag(0, "drain demo-02 --all --dry-run"))
		assert.Empty(e.T, drainAnnotation(e, e.One, shop))

		assert.Contains(e.T, sh.ag(0, "drain demo-02 "+shop.Name+" --wait"), "Written to: demo-01,demo-02")
		for _, c := range e.Both {
			assert.Equal(e.T, "demo-02", drainAnnotation(e, c, shop))
			e.Must(errors.Join(c.Server.Serves(shop.Name, e.One), c.Server.Serves(echo.Name, e.Both...)))
		}
		sh.ag(1, "drain demo-01 "+shop.Name)
		_, stderr := sh.run(3, "kubectl activegroups undrain demo-02 --all")
		assert.Contains(e.T, stderr, "cluster demo-02: it is a peer, but not in --contexts")
		sh.ag(0, "undrain demo-02 --all --wait")
		for _, c := range e.Both {
			assert.Empty(e.T, drainAnnotation(e, c, shop))
			e.Must(c.Server.Serves(shop.Name, e.Both...))
		}
	})

	e.Run("a silent cluster gives a partial result", func(e *env) {
		link, err := e.NewLink(e.Two.APIAddress)
		e.Must(err)
		link.Set(lab.Silent)
		silent, err := e.WriteFile("silent.kubeconfig", e.Two.KubeconfigFor(link.Address, "unused"))
		e.Must(err)
		sh := newShell(e)
		whole := sh
		sh.kubeconfig = e.One.Kubeconfig + ":" + silent

		timed(e, "status with a silent cluster", func() { assert.Regexp(e.T, `(?s)demo-01 +active.*partial.*cluster demo-02`, sh.ag(3, "status --all")) })
		assert.Regexp(e.T, `Written to: demo-01\n.*cluster demo-02`, sh.ag(3, "drain demo-02 --all --wait --request-timeout 3s"))
		untilServes(e, e.Two.Server, shop.Name, e.One)
		sh.ag(1, "drain demo-2 --all --request-timeout 3s")
		whole.ag(0, "undrain demo-02 --all --wait")
		assert.Contains(e.T, whole.ag(3, "status --nameservers "+e.Address()), "name server 127.0.0.1")
	})

	e.Run("groups and hosts are completed", func(e *env) {
		sh := newShell(e)
		for line, want := range map[string]string{"drain ''": "demo-02\n", "drain demo-02 ''": shop.Name} {
			stdout, _ := sh.run(0, "kubectl-activegroups __complete --contexts demo-01,demo-02 "+line)
			assert.Contains(e.T, stdout, want)
		}
	})

	e.Run("the servers' decision", testServersDecision)
	e.Run("a slip reaches the log, the metrics and check", testSlip)
	e.Run("peers", testPeerCommands)
	e.Run("a peer is removed", testPeerRemoval)
	e.Run("check", testCheck)
}

func drainAnnotation(e *env, c *lab.Cluster, h lab.Host) string {
	record, err := c.Record(h.RecordName())
	e.Must(err)
	return record.Metadata.Annotations["activegroups/drain"]
}

func testPeerCommands(e *env) {
	sh, ns1, echo := newShell(e), e.One.Server, labtest.Host("echo")
	secret := func() string {
		stdout, _ := sh.run(anyExit, "kubectl --context demo-01 -n kuadrant-coredns get secret demo-02 -o jsonpath={.metadata.resourceVersion}")
		return stdout
	}
	untilTokenOutlasts := func(least time.Duration) {
		e.Until(func() error {
			left, err := ns1.Metric(`coredns_activegroups_token_expiry_seconds{cluster="demo-02"}`)
			if err == nil && left < least.Seconds() {
				err = fmt.Errorf("the token has %v s left", left)
			}
			return err
		})
	}

	// The caller's own kubeconfig skips TLS checks, so the CA has to come from the cluster.
	admin, err := os.ReadFile(e.Two.Kubeconfig)
	e.Must(err)
	insecure, err := e.WriteFile("insecure.kubeconfig", strings.Replace(string(admin), "certificate-authority-data:", "insecure-skip-tls-verify: true #", 1))
	e.Must(err)
	skipsTLS := shell{e, e.One.Kubeconfig + ":" + insecure}
	assert.Contains(e.T, skipsTLS.ag(1, "peer add demo-02"), "works with no CA")
	assert.Empty(e.T, secret())
	sh.run(0, "kubectl --context demo-02 -n kuadrant-coredns create configmap kube-root-ca.crt --from-file=ca.crt="+e.Two.CertFile())
	skipsTLS.ag(0, "peer add --duration 1h")

	e.Reconfigure(lab.Corefile{Status: true, NoPeers: true, ActiveGroups: "peer_secrets kuadrant-coredns"})
	e.UntilServed(echo.Name, e.Both...)
	e.UntilSight(ns1, e.Two, true)
	logged, traffic := len(ns1.Log()), e.Traffic(e.Servers(), echo.Name)

	// The CronJob's own account, which reaches the peer only with the old token.
	sh.run(0, "kubectl --context demo-01 apply -f deploy/components/renewal/cronjob.yaml")
	kubeconfig, err := e.One.Credentials(e.One, lab.Account{Namespace: lab.ServerNamespace, Name: "activegroups-renewal"}, time.Hour)
	e.Must(err)
	path, err := e.WriteFile("renewal.kubeconfig", kubeconfig)
	e.Must(err)
	cronJob, before := shell{e, path}, secret()
	stdout, _ := cronJob.run(1, "kubectl-activegroups peer renew --before 360h")
	assert.Contains(e.T, stdout, "forbidden")
	assert.Equal(e.T, before, secret(), "a failed renewal leaves the old token")

	sh.run(0, "kubectl --context demo-02 apply -f deploy/components/renewal/self-renewal.yaml")
	e.Until(func() error {
		stdout, _ := cronJob.run(anyExit, "kubectl-activegroups peer renew --before 360h --duration 48h")
		if !strings.Contains(stdout, "renewed") {
			return errors.New(stdout)
		}
		return nil
	})
	untilTokenOutlasts(47 * time.Hour)
	assert.Equal(e.T, 2, strings.Count(sh.ag(0, "peer renew --before 360h"), "renewed"))
	untilTokenOutlasts(29 * 24 * time.Hour)
	assert.Equal(e.T, 2, strings.Count(sh.ag(0, "peer renew"), "kept"))

	traffic.StopUnmoved(e.Both...)
	assert.NotContains(e.T, ns1.Log()[logged:], "out of sight")
}
