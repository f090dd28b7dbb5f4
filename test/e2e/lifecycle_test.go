package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func TestLifecycle(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{NoOperators: true, Links: true})
	ns1, echo := e.One.Server, labtest.Host("echo")
	e.Must(errors.Join(e.One.PutAccepted(echo), e.Two.PutAccepted(echo)))
	e.UntilServed(echo.Name, e.Both...)
	e.Two.Server.Kill()
	reload := func(e *env, corefile lab.Corefile) error {
		ns1.Corefile = corefile
		return ns1.Reload(e.T.Context())
	}
	setPeer := func(e *env, healthy bool, want ...*lab.Cluster) {
		e.Must(e.Two.SetVerdict(e.Two.ProbeName(echo), healthy))
		untilServes(e, ns1, echo.Name, want...)
	}

	e.Run("50 reloads fail no answer and leak nothing", func(e *env) {
		occupied, err := net.Listen("tcp", e.Address())
		e.Must(err)
		defer occupied.Close()
		_, port, _ := net.SplitHostPort(occupied.Addr().String())

		// Each cluster has one watch on records, probes, verdicts, policies, drains and latches, shared by all that need it.
		const watches = 12
		e.Until(func() error {
			if open := countCalls(e, ns1, "keepChecking"); open != watches {
				return fmt.Errorf("%d long watches are open", open)
			}
			return nil
		})
		goroutines, err := ns1.Metric("go_goroutines")
		e.Must(err)
		traffic := e.Traffic(only(ns1), echo.Name)
		for i := range 50 {
			// In turn: nothing changes; the decision's options; the zone's; what is watched.
			corefile := []lab.Corefile{
				{}, {}, {ActiveGroups: fmt.Sprint("ttl ", i)}, {Kuadrant: fmt.Sprint("max_ttl ", i)}, {ActiveGroups: "namespaces " + lab.Namespace},
			}[i%5]
			switch i {
			case 20:
				require.ErrorContains(e.T, reload(e, lab.Corefile{ActiveGroups: "grace soon"}), `grace: "soon" is not a duration`)
			case 30:
				// This one fails only after its watches have started.
				corefile = lab.Corefile{ActiveGroups: "namespaces a b " + lab.Namespace, Blocks: "example.org:" + port + " {\nbind 127.0.0.1\nwhoami\n}"}
				require.ErrorContains(e.T, reload(e, corefile), "address already in use")
			default:
				e.Must(reload(e, corefile))
			}
		}
		e.Must(reload(e, lab.Corefile{}))
		traffic.StopUnmoved(e.Both...)

		e.Until(func() error {
			now, err := ns1.Metric("go_goroutines")
			// Each kept-alive connection has two goroutines, and there may be a few more or fewer.
			loops := countCalls(e, ns1, "run")
			if err == nil && (now > goroutines+8 || loops != watches) {
				err = fmt.Errorf("%v goroutines and %d watches, from %v and %d", now, loops, goroutines, watches)
			}
			return err
		})
		setPeer(e, false, e.One)
		setPeer(e, true, e.Both...)
	})

	e.Run("a change is found though its watch has stalled", testStalledWatch)

	e.Run("a reload that waits for a new peer stays ready and answers", func(e *env) {
		traffic := e.Traffic(only(ns1), echo.Name)
		logged, done := len(ns1.Log()), make(chan error)
		go func() { done <- reload(e, lab.Corefile{ActiveGroups: "peers demo-09=missing.kubeconfig"}) }()
		e.Until(func() error {
			if !strings.Contains(ns1.Log()[logged:], "Cluster demo-09 is not answering") {
				return errors.New("the reload has not reached the new peer")
			}
			return nil
		})
		e.Must(ns1.Ready())
		e.Must(<-done)
		e.UntilLogged(ns1, "Cluster demo-09 is out of sight: open missing.kubeconfig")
		e.Must(reload(e, lab.Corefile{}))
		traffic.StopUnmoved(e.Both...)
		e.Until(func() error {
			if _, err := ns1.Metric(`coredns_activegroups_cluster_in_sight{cluster="demo-09"}`); err == nil {
				return errors.New("the removed peer still has a series")
			}
			return nil
		})
	})

	e.Run("server blocks decide apart, and each must be ready", func(e *env) {
		other := e.One.NewServer("ns1-other-block", lab.Corefile{ActiveGroups: "drain demo-01", Kuadrant: "max_ttl 1"})
		direct := e.One.CredentialsFile(e.One) + ".direct"
		token, err := e.One.Token(lab.ServerAccount, lab.LongLived)
		e.Must(err)
		_, err = e.WriteFile("demo-01/to-demo-01.kubeconfig.direct", e.One.KubeconfigFor(e.One.APIAddress, token))
		e.Must(err)
		ns1.Corefile = lab.Corefile{Blocks: strings.ReplaceAll(
			fmt.Sprintf("%s:%s {\nbind 127.0.0.1\nready %s\n%s%s}", lab.Zone, other.Port(), ns1.ReadyAddress, other.ActiveGroups(), other.Kuadrant()),
			e.One.CredentialsFile(e.One), direct)}

		ns1.Kill()
		e.One.Links[e.One.Name].Set(lab.Refusing)
		e.Must(ns1.Launch())
		untilServes(e, other, echo.Name, e.Two)
		require.ErrorContains(e.T, ns1.Ready(), "503", "the last block is ready, but the first is not")
		e.One.Links[e.One.Name].Set(lab.Open)
		e.Until(ns1.Ready)
		e.Must(ns1.Serves(echo.Name, e.Both...))
		e.UntilSight(ns1, e.Two, true)
	})

	e.Run("failover goes on through lameduck", func(e *env) {
		ns1.Corefile = lab.Corefile{Plugins: "health " + e.Address() + " {\nlameduck 1h\n}"}
		e.Must(ns1.Restart(e.T.Context()))
		traffic := e.Traffic(only(ns1), echo.Name)
		ns1.End(syscall.SIGTERM)
		e.UntilLogged(ns1, "lameduck")
		setPeer(e, false, e.One)
		setPeer(e, true, e.Both...)
		traffic.Stop()

		ns1.Corefile = lab.Corefile{}
		e.Must(ns1.Restart(e.T.Context()))
		<-ns1.End(syscall.SIGTERM)
	})

	e.Run("peers from Secrets", testPeerSecrets)
}

// countCalls counts the server's goroutines that are in one of a watcher's methods.
func countCalls(e *env, s *lab.Server, method string) int {
	stacks, err := lab.Get("http://" + s.PprofAddress + "/debug/pprof/goroutine?debug=2")
	e.Must(err)
	return strings.Count(stacks, "kube.(*watcher[...])."+method+"(")
}

func testPeerSecrets(e *env) {
	ns1, echo := e.One.Server, labtest.Host("echo")
	ns1.Corefile = lab.Corefile{NoPeers: true, ActiveGroups: "peer_secrets " + lab.ServerNamespace + "\ngrace 2s"}
	e.Must(ns1.Start(e.T.Context()))
	e.Must(ns1.Serves(echo.Name, e.One))
	e.Traffic(only(ns1), echo.Name)

	put := func(e *env, name, kubeconfig string) {
		e.Must(e.One.PutSecret(lab.Secret{
			Metadata:   lab.Metadata{Namespace: lab.ServerNamespace, Name: name, Labels: map[string]string{"activegroups/peer": "true"}},
			StringData: map[string]string{"kubeconfig": kubeconfig},
		}))
	}
	drop := func(e *env, name string) {
		e.Must(e.One.Call(http.MethodDelete, "/api/v1/namespaces/"+lab.ServerNamespace+"/secrets/"+name, nil, nil))
	}
	credentials := func(e *env, target *lab.Cluster, lifetime time.Duration) string {
		kubeconfig, err := e.One.Credentials(target, lab.PeerAccount, lifetime)
		e.Must(err)
		return kubeconfig
	}
	untilExpiry := func(e *env, want time.Duration) {
		e.Until(func() error {
			left, err := ns1.Metric(`coredns_activegroups_token_expiry_seconds{cluster="demo-02"}`)
			if err == nil && (left > want.Seconds() || left < want.Seconds()/2) {
				err = fmt.Errorf("the token has %v s left", left)
			}
			return err
		})
	}

	e.Run("one is added, and changed without leaving sight", func(e *env) {
		put(e, e.Two.Name, credentials(e, e.Two, time.Hour))
		untilServes(e, ns1, echo.Name, e.Both...)
		untilExpiry(e, time.Hour)
		logged := len(ns1.Log())
		put(e, e.Two.Name, credentials(e, e.Two, 24*time.Hour))
		untilExpiry(e, 24*time.Hour)
		assert.NotContains(e.T, ns1.Log()[logged:], "Cluster demo-02")
	})

	e.Run("a second name for a cluster is reported and counted once", func(e *env) {
		put(e, "myself", credentials(e, e.One, time.Hour))
		put(e, "twin", credentials(e, e.Two, time.Hour))
		e.UntilLogged(ns1, "cluster myself: it is the same cluster as demo-01")
		e.UntilLogged(ns1, "cluster twin: it is the same cluster as demo-02")
		e.UntilMetric(ns1, `coredns_activegroups_problems{kind="duplicate-peer"}`, 2)
		e.Must(ns1.Serves(echo.Name, e.Both...))
		drop(e, "myself")
		drop(e, "twin")
		e.UntilMetric(ns1, `coredns_activegroups_problems{kind="duplicate-peer"}`, 0)
	})

	e.Run("commands, files and unverified TLS are refused", func(e *env) {
		good, marker := credentials(e, e.Two, time.Hour), e.Dir+"/command-was-run"
		insecure := strings.Replace(good, "certificate-authority-data:", "insecure-skip-tls-verify: true #", 1)
		put(e, "runs", good+"      exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: touch, args: ["+marker+"]}\n")
		put(e, "reads", good+"      tokenFile: "+e.One.Kubeconfig+"\n")
		put(e, e.Two.Name, insecure)
		e.UntilLogged(ns1, "Cluster runs is out of sight: a kubeconfig from a Secret may not run a command")
		e.UntilLogged(ns1, "Cluster reads is out of sight: a kubeconfig from a Secret may not name a local file")
		e.UntilSight(ns1, e.Two, false)
		e.UntilLogged(ns1, "does not verify the server's certificate")
		assert.NoFileExists(e.T, marker)

		ns1.Corefile.ActiveGroups += "\ninsecure_peers"
		e.Must(ns1.Reload(e.T.Context()))
		e.UntilSight(ns1, e.Two, true)
	})

	e.Run("one is removed", func(e *env) {
		drop(e, e.Two.Name)
		untilServes(e, ns1, echo.Name, e.One)
	})
	assertNoSecret(e, ns1)
}
