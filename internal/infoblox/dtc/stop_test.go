package dtc

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

// slowLease is a cluster that has one Lease, and takes its time over each request.
type slowLease struct {
	*objecttest.Cluster

	mu    sync.Mutex
	lease proposal.Lease
	delay time.Duration
	// conflicts is how many of the next writes are refused.
	conflicts int
}

func (s *slowLease) Do(ctx context.Context, request kube.Request) ([]byte, error) {
	s.mu.Lock()
	delay := s.delay
	s.mu.Unlock()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(delay):
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if request.Method != http.MethodPatch {
		return json.Marshal(s.lease)
	}
	if s.conflicts > 0 {
		s.conflicts--
		return nil, &kube.StatusError{Code: http.StatusConflict}
	}
	s.lease = proposal.Lease{}
	return nil, json.Unmarshal(request.Body, &s.lease)
}

func (s *slowLease) spoil(delay time.Duration, conflicts int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delay = delay
	s.conflicts = conflicts
}

func (s *slowLease) isHeld() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lease.Spec.Holder != ""
}

func startReplica(t *testing.T, ready bool) (*Replica, *slowLease) {
	t.Helper()
	local := &slowLease{Cluster: objecttest.NewCluster()}
	feed := result.NewFeed()
	feed.Publish(&result.Result{
		Decisions:    feed.Latest().Decisions,
		LocalCluster: "east",
		Clusters:     []result.Cluster{{Name: "east", Origin: result.Local, InSight: true, Client: local}},
		Ready:        ready,
	}, result.Changes{})
	config := Config{Installation: "prod", Credentials: t.TempDir(), Mode: Apply, Resync: time.Minute, Rate: 10}
	return Start(t.Context(), config, feed), local
}

func TestStopWaitsALimitedTimeForTheLeaseToBeGivenUp(t *testing.T) {
	const quick, slow = 100 * time.Millisecond, 1900 * time.Millisecond
	for name, test := range map[string]struct {
		delay     time.Duration
		conflicts int
		takes     time.Duration
		stillHeld bool
	}{
		"a quick API server":    {delay: quick, takes: 2 * quick},
		"a renewal in the way":  {delay: quick, conflicts: 1, takes: 4 * quick},
		"a slow API server":     {delay: slow, takes: stopTimeout, stillHeld: true},
		"an API server is hung": {delay: time.Hour, takes: 2 * time.Second, stillHeld: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				replica, local := startReplica(t, true)
				time.Sleep(5500 * time.Millisecond)
				require.True(t, replica.Status().Writer)

				local.spoil(test.delay, test.conflicts)
				began := time.Now()
				replica.Stop()
				replica.Stop() // as each server block does
				assert.Equal(t, test.takes, time.Since(began))
				assert.Equal(t, test.stillHeld, local.isHeld())
				<-replica.stopped
			})
		})
	}
}

func TestStopBeforeTheFirstDecisionDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replica, _ := startReplica(t, false)
		began := time.Now()
		replica.Stop()
		assert.Zero(t, time.Since(began))
	})
}
