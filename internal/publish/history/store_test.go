package history

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging/logtest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

const echo = "echo.k.example.com."

// cluster holds the ConfigMap and, like an API server, refuses a write that is not based on the stored version.
type cluster struct {
	mu               sync.Mutex
	configMap        report.HistoryConfigMap
	requests, writes int
	forbidden        bool
}

func (c *cluster) Do(_ context.Context, request kube.Request) ([]byte, error) {
	// Requests take time, so that replicas read before another's write arrives.
	time.Sleep(400 * time.Millisecond)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests++
	if c.forbidden {
		return nil, &kube.StatusError{Code: http.StatusForbidden}
	}
	if request.Method == "" {
		return json.Marshal(c.configMap)
	}
	var sent report.HistoryConfigMap
	if err := json.Unmarshal(request.Body, &sent); err != nil {
		return nil, err
	}
	if sent.Metadata != c.configMap.Metadata {
		return nil, &kube.StatusError{Code: http.StatusConflict}
	}
	c.writes++
	sent.Metadata.ResourceVersion = strconv.Itoa(c.writes)
	c.configMap = sent
	return nil, nil
}

func (c *cluster) counts() (requests, writes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests, c.writes
}

func (c *cluster) setForbidden(forbidden bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forbidden = forbidden
}

type replica struct {
	*Store
	server modeltest.Server
	feed   *result.Feed
	stop   context.CancelFunc
}

func startReplica(t *testing.T, config Config) replica {
	ctx, stop := context.WithCancel(t.Context())
	r := replica{server: modeltest.NewServer(), feed: result.NewFeed(), stop: stop}
	r.Store = New(ctx, config, nil)
	r.feed.Follow(ctx, report.Tell(nil, r.Take))
	r.server.SetSite("a", echo, object.Passing)
	r.set("b", object.Passing)
	time.Sleep(time.Second)
	return r
}

func (r replica) set(cluster string, verdict object.Verdict) {
	r.server.SetSite(cluster, echo, verdict)
	r.publish()
}

func (r replica) publish() {
	update := r.server.Update()
	r.feed.Publish(update.Result, update.Changed)
	time.Sleep(10 * time.Millisecond)
}

// kinds returns those of the transitions, oldest first.
func (r replica) kinds() string {
	kinds := ""
	transitions, _ := r.Read()
	for _, t := range transitions {
		kinds = string(t.Kind) + " " + kinds
	}
	return strings.TrimSpace(kinds)
}

func TestReplicasStoreEachTransitionOnceAndThenRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		local := new(cluster)
		config := Config{Local: local}
		replicas := []replica{startReplica(t, config), startReplica(t, config), startReplica(t, config)}
		for _, step := range []struct {
			cluster string
			verdict object.Verdict
		}{{"b", object.Failing}, {"b", object.Passing}, {"b", object.Failing}, {"a", object.Failing}, {"a", object.Passing}} {
			for _, r := range replicas {
				r.set(step.cluster, step.verdict)
			}
		}
		time.Sleep(time.Minute)
		requests, writes := local.counts()
		assert.Equal(t, 1, writes)
		time.Sleep(time.Hour)
		later, _ := local.counts()
		assert.Equal(t, requests, later)

		for _, r := range append(replicas, startReplica(t, config)) {
			assert.Equal(t, "failover recovery failover outage outage-end", r.kinds())
		}
	})
}

func TestADrainHasItsAuthor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startReplica(t, Config{})
		key := kube.Key{Name: "kernel"}
		r.server.SetDrain("a", key, &object.Drain{Name: key.Name, Group: "b", By: "ann", Reason: "upgrade"})
		r.publish()
		r.server.SetDrain("a", key, nil)
		r.publish()
		require.Equal(t, "drain undrain", r.kinds())
		transitions, _ := r.Read()
		drain := transitions[1]
		assert.Equal(t, "ann", drain.By)
		assert.Equal(t, []report.GroupChange{{Name: "b", From: "active", To: "drained", Cause: "drained by ann: upgrade"}}, drain.Groups)
	})
}

func TestAServerThatMayNotWriteSaysSoOnceAndKeepsAFile(t *testing.T) {
	logged := logtest.Capture(t)
	synctest.Test(t, func(t *testing.T) {
		local := &cluster{forbidden: true}
		config := Config{Local: local, StateDirectory: t.TempDir(), LocalCluster: "a"}
		first := startReplica(t, config)
		for _, verdict := range []object.Verdict{object.Failing, object.Passing} {
			first.set("b", verdict)
			time.Sleep(time.Hour)
		}
		first.stop()
		time.Sleep(time.Second)
		assert.Equal(t, 1, strings.Count(logged.String(), "Cannot store the history"))

		local.setForbidden(false)
		assert.Equal(t, "failover recovery", startReplica(t, config).kinds())
		time.Sleep(time.Minute)
		assert.Equal(t, "failover recovery", startReplica(t, Config{Local: local}).kinds(), "it is stored once it may be")
	})
}

// The files in testdata were written by the first version of the format, and transitions.json is what that server
// showed. Its newest transition had reached only the file. Every later reader has to open them whole.
func TestVersionOneIsRead(t *testing.T) {
	shown, err := os.ReadFile("testdata/transitions.json")
	require.NoError(t, err)
	configMap, err := os.ReadFile("testdata/configmap.json")
	require.NoError(t, err)
	directory := t.TempDir()
	require.NoError(t, os.CopyFS(directory, os.DirFS("testdata")))

	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Hour) // they were written by synctest's clock
		assertIsWhole := func(config Config, from string) {
			transitions, _ := startReplica(t, config).Read()
			read, err := json.Marshal(transitions)
			require.NoError(t, err)
			assert.JSONEq(t, string(shown), string(read), from)
		}
		assertIsWhole(Config{StateDirectory: directory, LocalCluster: "a"}, "the file")

		local := new(cluster)
		require.NoError(t, json.Unmarshal(configMap, &local.configMap))
		assert.Equal(t, "failover drain", startReplica(t, Config{Local: local}).kinds())
		startReplica(t, Config{Local: local, StateDirectory: directory, LocalCluster: "a"})
		assertIsWhole(Config{Local: local}, "the ConfigMap, with what the file has added")
	})
}
