package write

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/internal/view/report"
)

const (
	testScope = "example.com."
	testHost  = "echo.example.com."
)

// eventStore keeps Events and, like an API server, refuses a write that is not based on the stored version.
type eventStore struct {
	mu     sync.Mutex
	events map[string]event
	down   atomic.Bool
}

func newEventStore() *eventStore { return &eventStore{events: map[string]event{}} }

func (s *eventStore) Do(_ context.Context, request kube.Request) ([]byte, error) {
	// Requests take time, so that replicas all read before any of them writes.
	time.Sleep(time.Millisecond)
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.down.Load() {
		return nil, errors.New("connection refused")
	}
	if request.Method == "" {
		stored, found := s.events[path.Base(request.Path)]
		if !found {
			return nil, &kube.StatusError{Code: http.StatusNotFound}
		}
		return json.Marshal(stored)
	}
	var sent event
	if err := json.Unmarshal(request.Body, &sent); err != nil {
		return nil, err
	}
	stored, exists := s.events[sent.Metadata.Name]
	if request.Method == http.MethodPatch && !exists {
		return nil, &kube.StatusError{Code: http.StatusNotFound}
	}
	createsAgain := request.Method == http.MethodPost && exists
	if createsAgain || sent.Metadata.ResourceVersion != stored.Metadata.ResourceVersion {
		return nil, &kube.StatusError{Code: http.StatusConflict}
	}
	version, _ := strconv.Atoi(stored.Metadata.ResourceVersion)
	sent.Metadata.ResourceVersion = strconv.Itoa(version + 1)
	s.events[sent.Metadata.Name] = sent
	return json.Marshal(sent)
}

// all returns the Events, sorted by type and time.
func (s *eventStore) all() []event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.events), func(a, b event) int {
		return strings.Compare(a.Type+a.LastTimestamp, b.Type+b.LastTimestamp)
	})
}

// eventReplica is a server in cluster east. It knows one host, which has a record in east and one in west.
type eventReplica struct {
	feed     *result.Feed
	builder  *result.Builder
	decision *decide.Decision
}

func startEventReplicas(t *testing.T, store *eventStore, count int) []*eventReplica {
	return startEventReplicasIn(t, store, count, 128<<20)
}

func startEventReplicasIn(t *testing.T, store *eventStore, count int, memory int64) []*eventReplica {
	host := &result.Host{Name: testHost}
	for _, cluster := range []string{"east", "west"} {
		source := result.Source{Record: objecttest.Record(cluster, "echo.example.com", "192.0.2.1")}
		observed := &health.Site{Observation: health.Observation{Cluster: cluster}}
		site := result.Site{Site: observed, Scope: testScope, Sources: []result.Source{source}}
		host.Sites = append(host.Sites, site)
	}
	var replicas []*eventReplica
	for range count {
		r := &eventReplica{feed: result.NewFeed(), builder: result.NewBuilder()}
		r.builder.SetHost(host)
		r.feed.Follow(t.Context(), report.Tell(nil, Events(t.Context(), store, memory)))
		replicas = append(replicas, r)
	}
	setActive(replicas, "east", "west")
	return replicas
}

// setActive gives the replicas a decision at the same moment, and lets them finish writing.
func setActive(replicas []*eventReplica, active ...string) {
	for _, r := range replicas {
		r.publish(&decide.Decision{Active: active})
	}
	time.Sleep(time.Second)
}

func (r *eventReplica) publish(next *decide.Decision) {
	r.builder.SetScope(&result.Scope{Name: testScope, Decision: next, Hosts: []string{testHost}}, r.decision, time.Now())
	r.decision = next
	decisions, changes := r.builder.Build()
	r.feed.Publish(&result.Result{Decisions: decisions, LocalCluster: "east", Ready: true}, changes)
}

func TestAFirstOrUnchangedSetMakesNoEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newEventStore()
		replicas := startEventReplicas(t, store, 1)
		assert.Empty(t, store.all())
		setActive(replicas, "east", "west")
		assert.Empty(t, store.all())
	})
}

func TestAGroupThatLeavesMakesAWarningOnTheLocalRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newEventStore()
		setActive(startEventReplicas(t, store, 1), "west")

		events := store.all()
		require.Len(t, events, 1)
		assert.Equal(t, "Warning", events[0].Type)
		assert.Equal(t, "ActiveGroupsChanged", events[0].Reason)
		assert.Equal(t, "DNSRecord", events[0].InvolvedObject.Kind)
		assert.Equal(t, objecttest.Record("east", "echo.example.com").UID, events[0].InvolvedObject.UID)
		assert.Contains(t, events[0].Message, "[east west] -> [west]")
	})
}

func TestEachChangeCountsOnceHoweverManyReplicasSeeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newEventStore()
		replicas := startEventReplicas(t, store, 4)
		together, late := replicas[:3], replicas[3:]
		for _, active := range [][]string{{"west"}, {"east", "west"}, {"west"}} {
			setActive(together, active...)
			setActive(late, active...)
		}

		events := store.all()
		require.Len(t, events, 3)
		returned, left, leftAgain := events[0], events[1], events[2]
		assert.Equal(t, "Normal", returned.Type)
		assert.Equal(t, 1, returned.Count)
		assert.Equal(t, "Warning", left.Type)
		assert.Equal(t, 1, left.Count)
		assert.Equal(t, 1, leftAgain.Count)
		assert.Less(t, left.LastTimestamp, leftAgain.FirstTimestamp)
	})
}

// setStates gives east and west their states. Each replica words the cause in its own way.
func setStates(replicas []*eventReplica, east, west decide.State) {
	for i, r := range replicas {
		next := new(decide.Decision)
		for _, group := range []decide.Group{{Name: "east", State: east}, {Name: "west", State: west}} {
			group.Reason = string(group.State) + " says " + strconv.Itoa(i)
			next.Groups = append(next.Groups, group)
			if group.State.Serves() {
				next.Active = append(next.Active, group.Name)
			}
		}
		r.publish(next)
	}
	time.Sleep(time.Second)
}

func TestEachCauseOutlastsFlapping(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newEventStore()
		replicas := startEventReplicas(t, store, 3)
		for _, r := range replicas {
			r.decision = nil
		}
		setStates(replicas, decide.Active, decide.Active)
		setStates(replicas, decide.Drained, decide.Active)
		setStates(replicas, decide.Active, decide.Active)
		setStates(replicas, decide.Unhealthy, decide.Active)
		setStates(replicas, decide.Unhealthy, decide.LastResort)
		setStates(replicas, decide.Unhealthy, decide.Active)
		require.Len(t, store.all(), 5)
		const flaps = 30
		for range flaps {
			setStates(replicas, decide.Active, decide.Active)
			setStates(replicas, decide.Unhealthy, decide.Active)
		}

		total := 0
		var lines []string
		for _, e := range store.all() {
			total += e.Count
			lines = append(lines, e.Type+" "+e.Message+"\n")
		}
		messages := strings.Join(lines, "")
		assert.Len(t, store.all(), 2*eventsPerSet)
		assert.Equal(t, 5+2*flaps, total)
		assert.Contains(t, messages, "Warning [east west] -> [west]: east: drained")
		assert.Contains(t, messages, "(the drain has ended)")
		assert.Regexp(t, `Warning \[west\] -> \[west\]: west: .*outage has started`, messages)
		assert.Regexp(t, `Normal \[west\] -> \[west\]: west: .*outage has ended`, messages)
	})
}

func TestARecordWithALongNameGetsAValidEventName(t *testing.T) {
	change := occurrence{record: kube.Key{Name: strings.Repeat("a", 199) + "-" + strings.Repeat("b", 53)}}
	assert.Empty(t, validation.IsDNS1123Subdomain(change.eventName([]string{"east"}, eventsPerSet-1)))
}

func TestAMessageIsEscaped(t *testing.T) {
	var e event
	change := occurrence{Transition: &report.Transition{Before: []string{"a"}, After: []string{"b"}, Why: "x\ny\x1b\u202e\xff"}}
	change.addTo(&e, time.Now())
	assert.Equal(t, `[a] -> [b]: x\ny\x1b\u202e\xff`, e.Message)
}

func TestAnEventOutlastsAShortFailureOfTheAPIButNotALongOne(t *testing.T) {
	for failure, want := range map[time.Duration]int{time.Minute: 2, 2 * eventPatience: 0} {
		synctest.Test(t, func(t *testing.T) {
			store := newEventStore()
			replicas := startEventReplicas(t, store, 2)
			store.down.Store(true)
			setActive(replicas, "west")
			setActive(replicas, "east", "west")
			pass(failure)
			store.down.Store(false)
			pass(2 * longestRetry)
			assert.Len(t, store.all(), want)
		})
	}
}

func TestEventsWaitOnlyAsFarAsTheMemoryAllows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newEventStore()
		written := func() (count int) {
			for _, stored := range store.all() {
				count += stored.Count
			}
			return count
		}
		replicas := startEventReplicasIn(t, store, 1, 2*memoryPerEvent)
		store.down.Store(true)
		setActive(replicas, "west")
		setActive(replicas, "east")
		setActive(replicas, "east", "west")
		store.down.Store(false)
		pass(2 * longestRetry)
		assert.Equal(t, 2, written())

		setActive(replicas, "west")
		assert.Equal(t, 3, written(), "those that are written make room")
	})
}
