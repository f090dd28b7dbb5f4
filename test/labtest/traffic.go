package labtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
)

// Traffic asks servers for hosts' addresses and TXT records without pause, and
// fails the test on any reply that has none.
type Traffic struct {
	env  *Env
	stop func()

	mu        sync.Mutex
	replies   int
	failures  []string
	texts     []string
	addresses map[string]bool
	excused   map[*lab.Server]int
}

// Seen is what traffic was answered with.
type Seen struct {
	// Texts are the TXT answers in order, without repeats. The order has a
	// meaning only for one server and one host.
	Texts []string
	// Addresses is sorted.
	Addresses []string
}

// Traffic starts traffic, which ends with the test if it is not stopped before.
func (e *Env) Traffic(servers []*lab.Server, hosts ...string) *Traffic {
	ctx, cancel := context.WithCancel(context.Background())
	t := &Traffic{env: e, addresses: map[string]bool{}, excused: map[*lab.Server]int{}}
	var wg sync.WaitGroup
	for _, s := range servers {
		wg.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				t.ask(s, hosts[i%len(hosts)])
				time.Sleep(5 * time.Millisecond) // pacing: the clusters need the CPU too
			}
		})
	}
	t.stop = sync.OnceFunc(func() {
		cancel()
		wg.Wait()
		assert.Empty(e.T, t.failures[:min(len(t.failures), 10)], "%d of %d queries failed", len(t.failures), t.replies)
		e.T.Logf("measured: %d replies, %d failed", t.replies, len(t.failures))
	})
	e.T.Cleanup(t.stop)
	t.Flow()
	return t
}

func (t *Traffic) ask(s *lab.Server, host string) {
	for _, query := range []*dns.Msg{lab.Question(host, dns.TypeA), lab.Question(lab.TXTName(host), dns.TypeTXT)} {
		t.mu.Lock()
		before := t.excused[s]
		t.mu.Unlock()
		reply, err := lab.Exchange("udp", s.Address, query)

		t.mu.Lock()
		// The count is odd during a restart.
		restarting := before%2 == 1 || t.excused[s] != before
		if !restarting || err == nil && reply.Rcode != dns.RcodeServerFailure {
			t.record(s, reply, err)
		}
		t.mu.Unlock()
	}
}

func (t *Traffic) record(s *lab.Server, reply *dns.Msg, err error) {
	t.replies++
	var text string
	var addresses []string
	if err == nil && reply.Question[0].Qtype == dns.TypeTXT {
		text, err = lab.TextOf(reply)
	} else if err == nil {
		addresses, err = lab.AddressesOf(reply)
	}
	if err != nil {
		t.failures = append(t.failures, fmt.Sprintf("%s %s: %v", time.Now().Format(time.StampMilli), s.Name, err))
	}
	if text != "" && (len(t.texts) == 0 || t.texts[len(t.texts)-1] != text) {
		t.texts = append(t.texts, text)
	}
	for _, address := range addresses {
		t.addresses[address] = true
	}
}

// Restart restarts a server. Until it is ready it may be silent or answer
// SERVFAIL, which send a resolver to another server; any other reply counts.
func (t *Traffic) Restart(s *lab.Server) {
	t.env.T.Helper()
	toggle := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.excused[s]++
	}
	toggle()
	defer toggle()
	t.env.Must(s.Restart(t.env.T.Context()))
}

// Flow waits until enough further replies have come to show every pick.
func (t *Traffic) Flow() {
	t.env.T.Helper()
	count := func() int {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.replies
	}
	want := count() + 2*lab.Samples
	t.env.Until(func() error {
		if count() < want {
			return fmt.Errorf("traffic has stalled at %d replies", count())
		}
		return nil
	})
}

// Stop lets the traffic see the present state, and ends it.
func (t *Traffic) Stop() Seen {
	t.env.T.Helper()
	t.Flow()
	t.stop()
	return Seen{Texts: t.texts, Addresses: slices.Sorted(maps.Keys(t.addresses))}
}

// StopUnmoved ends the traffic, and asserts that it saw just these clusters throughout.
func (t *Traffic) StopUnmoved(clusters ...*lab.Cluster) {
	t.env.T.Helper()
	assert.Equal(t.env.T, Seen{[]string{lab.GroupsText(clusters...)}, lab.Gateways(clusters...)}, t.Stop())
}
