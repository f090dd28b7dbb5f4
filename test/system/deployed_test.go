package system

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// clusterOverlay sets the one thing that deploy/base leaves empty.
const clusterOverlay = `
resources: [../deploy/base]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: kuadrant-coredns, namespace: kuadrant-coredns}
      spec: {template: {spec: {containers: [{name: coredns, env: [{name: ACTIVEGROUPS_CLUSTER, value: demo-01}]}]}}}
`

// deployBase applies deploy/base to the first cluster, gives it the second as a peer, and returns one of its pods.
func deployBase(e *env) corev1.Pod {
	startControllers(e)
	watch := watchPods(e)
	run(e.T, "cp", "-r", "deploy", e.Dir)
	_, err := e.WriteFile("overlay/kustomization.yaml", clusterOverlay)
	e.Must(err)
	kubectlInOne(e, "apply", "--server-side", "-k", e.Dir+"/overlay")

	peer, err := e.One.Credentials(e.Two, lab.PeerAccount, lab.LongLived)
	e.Must(err)
	e.Must(e.One.PutSecret(lab.Secret{
		Metadata:   lab.Metadata{Namespace: lab.ServerNamespace, Name: e.Two.Name, Labels: map[string]string{object.PeerLabel: "true"}},
		StringData: map[string]string{"kubeconfig": peer},
	}))
	e.Until(func() error {
		if len(watch.list()) == 0 {
			return errors.New("the Deployment has no pod")
		}
		return nil
	})
	return watch.list()[0]
}

// The first cluster's name server is a pod of deploy/base, with the shipped Corefile.
func testDeployedServer(t *testing.T) {
	e := labtest.Start(t, lab.Options{NoOperators: true, NoServers: true})
	c := startContainer(e, deployBase(e))
	e.One.Server = c.Server
	e.Must(e.Two.Server.Start(t.Context()))
	for _, cluster := range e.Both {
		e.Must(cluster.StartOperator(t.Context()))
	}
	before, after := labtest.Host("before"), labtest.Host("after")
	e.Must(e.Publish(after))
	e.Healthy(before)
	e.Healthy(after)

	e.Run("it is confined as the pod says", func(e *env) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.pid))
		e.Must(err)
		const netBindService = "0000000000000400"
		for _, line := range []string{
			"Uid:\t65532\t65532\t65532", "Gid:\t65532\t65532\t65532", "NoNewPrivs:\t1",
			"CapPrm:\t" + netBindService, "CapBnd:\t" + netBindService, "CapAmb:\t0000000000000000",
		} {
			assert.Contains(e.T, string(status), line)
		}
		require.ErrorIs(e.T, os.WriteFile(c.path("/file"), nil, 0o600), syscall.EROFS)
		environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", c.pid))
		e.Must(err)
		assert.Contains(e.T, string(environment), fmt.Sprint("GOMEMLIMIT=", c.spec.Resources.Limits.Memory().Value()))
	})

	e.Run("it sees and writes with its first token", func(e *env) {
		failOverAndFindWrites(e, c, before)
		page, err := lab.Get("http://localhost:8282/")
		e.Must(err)
		assert.Contains(e.T, page, before.Name)
		assert.NotContains(e.T, page, "renew the token")
	})

	e.Run("it loses its sight with its token, and regains it with the next", func(e *env) {
		// An account that is made again has another UID, which its earlier tokens do not name.
		kubectlInOne(e, "delete", "serviceaccount", c.pod.Spec.ServiceAccountName)
		e.Must(e.One.ApplyRoles(e.T.Context()))
		e.UntilSight(c.Server, e.One, false)

		// No token lasts under ten minutes. So that the next one can end sooner, it is bound to a Secret.
		kubectlInOne(e, "create", "secret", "generic", "token-holder")
		c.account.rotateBoundTo(e, authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: "token-holder"})
		e.UntilSight(c.Server, e.One, true)
	})

	e.Run("a rotation in good time costs it nothing", func(e *env) {
		// A new policy's status shows that the watches of the optional kinds are back too.
		putPolicyAndAwaitStatus(e, "before", before)
		traffic := e.Traffic([]*lab.Server{c.Server}, after.Name)
		logged := len(c.Log())
		old := c.account.token
		c.account.rotate(e)
		lifetime := kube.ReadTokenClaims(c.account.token).Lifetime()
		require.NotEqual(e.T, kube.ReadTokenClaims(old).Lifetime(), lifetime, "the metric has to tell the tokens apart")
		e.UntilMetric(c.Server, `coredns_activegroups_token_lifetime_seconds{cluster="demo-01"}`, lifetime.Seconds())

		kubectlInOne(e, "delete", "secret", "token-holder")
		untilRefused(e, old)
		traffic.StopUnmoved(e.Both...)
		failOverAndFindWrites(e, c, after)
		putPolicyAndAwaitStatus(e, "after", after)
		assert.NotContains(e.T, c.Log()[logged:], "Unauthorized")
		assert.NotContains(e.T, c.Log()[logged:], "out of sight")
		assert.NotContains(e.T, c.Log(), old)
	})

	e.Run("it ends on SIGTERM", func(e *env) {
		c.stop(e, syscall.SIGTERM)
		assert.Contains(e.T, c.Log(), "Going into lameduck mode")
		assert.NotContains(e.T, c.Log(), "[ERROR]")
	})
}

// path returns where a file of the container is seen from outside.
func (c *container) path(name string) string { return fmt.Sprintf("/proc/%d/root%s", c.pid, name) }

// untilRefused waits out the time for which the API server remembers a good token.
func untilRefused(e *env, token string) {
	config, err := kube.FromSecret([]byte(e.One.KubeconfigFor(e.One.APIAddress, token)))
	e.Must(err)
	client, err := kube.NewConfigClient(config)
	e.Must(err)
	e.Must(e.Poll(e.T.Context(), 250*time.Millisecond, lab.Patience, func() error {
		_, err := client.Do(e.T.Context(), kube.Request{Path: lab.RecordsPath})
		if !kube.HasCode(err, http.StatusUnauthorized) {
			return errors.Join(errors.New("the old token is not refused"), err)
		}
		return nil
	}))
}

// untilStored waits until what the first cluster has at a path holds a text.
func untilStored(e *env, path, text string) {
	e.T.Helper()
	e.Until(func() error {
		var stored json.RawMessage
		if err := e.One.Call(http.MethodGet, path, nil, &stored); err != nil {
			return err
		}
		if !strings.Contains(string(stored), text) {
			return fmt.Errorf("%s lacks %q: %.1000s", path, text, stored)
		}
		return nil
	})
}

// failOverAndFindWrites fails a host in the second cluster, and waits for each write that the container owes.
func failOverAndFindWrites(e *env, c *container, host lab.Host) {
	started := time.Now()
	e.Two.App.Fail(host.Name)
	// The first cluster's operator follows only if it is nudged.
	e.UntilSettled(host.Name, e.One)
	untilStored(e, lab.RecordsPath+"/"+host.RecordName(), object.NudgeAnnotation)
	untilStored(e, "/api/v1/events?fieldSelector=reason=ActiveGroupsChanged,involvedObject.name="+host.RecordName(), "returned 503")
	untilInHistory(e, host)

	const leases = "/apis/coordination.k8s.io/v1/namespaces/" + lab.ServerNamespace + "/leases"
	e.Until(func() error {
		var list coordinationv1.LeaseList
		if err := e.One.Call(http.MethodGet, leases, nil, &list); err != nil {
			return err
		}
		for _, lease := range list.Items {
			if strings.Contains(lease.Name, c.pod.Name) && lease.Spec.RenewTime.After(started) {
				return nil
			}
		}
		return errors.New("the pod has not renewed its Lease")
	})
	e.Until(func() error {
		_, err := os.Stat(c.path("/var/lib/coredns/demo-01.state.zip"))
		return err
	})
}

func untilInHistory(e *env, host lab.Host) {
	e.Until(func() error {
		var configMap report.HistoryConfigMap
		if err := e.One.Call(http.MethodGet, serverNamespacePath+"/configmaps/"+report.HistoryConfigMapName, nil, &configMap); err != nil {
			return err
		}
		entries, err := configMap.Entries()
		for _, entry := range entries {
			if entry.Kind == report.KindFailover && slices.Contains(entry.Hosts, host.Name) {
				return nil
			}
		}
		return errors.Join(fmt.Errorf("the history has no failover of %s", host.Name), err)
	})
}

// putPolicyAndAwaitStatus has the container write a policy's status and its latch.
func putPolicyAndAwaitStatus(e *env, name string, host lab.Host) {
	const policy = `{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy, metadata: {name: %s, namespace: %s},
  spec: {hosts: [%s], failback: Manual, priority: [[demo-01], [demo-02]]}}`
	_, err := e.One.Kubectl(e.T.Context(), "---\n"+fmt.Sprintf(policy, name, lab.Namespace, host.Name), "create", "-f", "-")
	e.Must(err)
	untilStored(e, object.Policies.Path(kube.Key{Namespace: lab.Namespace, Name: name}), `"conditions"`)
	untilStored(e, "/apis/activegroups.internal/v1alpha1/failoverlatches", host.Name)
}
