package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// The API servers grant a day at most, and the name servers select their peers' Secrets by a label of their own.
func TestRestrictedClusters(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{
		APIFlags:    []string{"--service-account-max-token-expiration=24h"},
		NoOperators: true,
		Corefile:    lab.Corefile{NoPeers: true, ActiveGroups: "peer_secrets kuadrant-coredns tier=edge"},
	})
	e.Run("tokens are capped", testCappedTokens)
	e.Run("check notices an old operator", testOldOperator)
}

func testCappedTokens(e *env) {
	sh := newShell(e)
	untilLifetime := func(want time.Duration) {
		e.Until(func() error {
			got, err := e.One.Server.Metric(`coredns_activegroups_token_lifetime_seconds{cluster="demo-02"}`)
			if err == nil && got != want.Seconds() {
				return fmt.Errorf("the token was granted for %v s", got)
			}
			return err
		})
		e.UntilSight(e.One.Server, e.Two, true)
	}

	assert.NotContains(e.T, sh.ag(0, "peer add --duration 24h"), "granted")
	assert.Contains(e.T, sh.ag(0, "peer add"), "demo-02 granted demo-01 a token for 24h0m0s, not the 720h0m0s asked for")
	untilLifetime(24 * time.Hour)
	assert.Equal(e.T, 2, strings.Count(sh.ag(0, "peer renew"), "kept"))
	assert.NotContains(e.T, sh.ag(anyExit, "check -o json"), "token-expiry")

	aged, err := e.One.Credentials(e.Two, lab.PeerAccount, time.Hour)
	e.Must(err)
	e.Must(e.One.PutSecret(lab.Secret{
		Metadata:   lab.Metadata{Namespace: lab.ServerNamespace, Name: e.Two.Name, Labels: map[string]string{"tier": "edge"}},
		StringData: map[string]string{"kubeconfig": aged},
	}))
	untilLifetime(30 * 24 * time.Hour)
	assert.Contains(e.T, sh.ag(anyExit, "check -o json"), "token-expiry")

	// The CronJob's own account has to find the selector in the Corefile.
	sh.run(0, "kubectl --context demo-01 apply -f deploy/components/renewal/cronjob.yaml")
	sh.run(0, "kubectl --context demo-02 apply -f deploy/components/renewal/self-renewal.yaml")
	kubeconfig, err := e.One.Credentials(e.One, lab.Account{Namespace: lab.ServerNamespace, Name: "activegroups-renewal"}, time.Hour)
	e.Must(err)
	path, err := e.WriteFile("renewal.kubeconfig", kubeconfig)
	e.Must(err)
	cronJob := shell{e, path}
	e.Until(func() error {
		stdout, stderr := cronJob.run(anyExit, "kubectl-activegroups peer renew")
		if !strings.Contains(stdout, "renewed") {
			return fmt.Errorf("not renewed: %s%s", stdout, stderr)
		}
		return nil
	})
	untilLifetime(24 * time.Hour)
	stdout, stderr := cronJob.run(0, "kubectl-activegroups peer renew")
	assert.Contains(e.T, stdout, "kept")
	assert.Empty(e.T, stderr)
}
