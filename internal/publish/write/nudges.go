package write

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/metrics"
)

const (
	// NudgeRate is the most nudges per second, after a burst of as many.
	NudgeRate    = 50
	nudgeWorkers = 4
	nudgeJitter  = 250 * time.Millisecond
	// firstRepeat is the wait for an operator after the first nudge. It doubles after each.
	firstRepeat = time.Second
	// publishingTime is how long an operator that has read the active set is left to publish it.
	publishingTime = 3 * time.Second
)

// localRecord is a local source record, and the causes to nudge it.
type localRecord struct {
	*object.Record
	// Active is the set that it should have.
	Active []string
	// mispublished is set if the local authoritative record differs from that set. An operator
	// restores a peer's part only when the peer's record changes, so our nudges ask for that.
	mispublished bool
	// peerCount is the highest count on the peers' records, and asked the highest that asks for a nudge of ours.
	peerCount, asked uint64
}

// fault is what is wrong with a record's operators. Each new one gets repeats of its own.
type fault struct{ lags, mispublished bool }

func (r localRecord) fault() fault {
	return fault{lags: r.Lags(r.Active), mispublished: r.mispublished}
}

// isAsked reports whether a peer's server waits for the nudge after the one in an annotation.
func (r localRecord) isAsked(annotation string) bool { return r.asked > parseNudge(annotation).count }

// nudger nudges the records whose operators have yet to read the active set, or to publish it.
type nudger struct {
	local kube.API
	// ttl is the TXT's. Repeats go on for twice as long, to get past any cache.
	ttl   time.Duration
	queue *Queue[*attempt]

	// mu guards lagging and the records in it.
	mu sync.Mutex
	// lagging has the lagging records by root host.
	lagging map[string][]*laggingRecord
}

// laggingRecord is one record that lags one active set. A new set, or a new fault, gets a new laggingRecord.
type laggingRecord struct {
	// key never changes, so it may be read without the lock.
	key kube.Key
	localRecord
	// annotation is the last value of the nudge annotation that was seen or written.
	annotation string

	nudges     int
	firstNudge time.Time
	// planned is the only attempt that may still be made, or nil. A queue cannot
	// remove or postpone a turn, so other attempts stay in it and are skipped.
	planned *attempt
	// ended is set once the record has caught up, is gone or needs another set.
	ended bool
}

// next returns the next nudge. An answer to a peer never asks in turn, or two servers could go on for ever.
func (r *laggingRecord) next() nudge {
	// A lag explains what is published, unless it outlasts some nudges, as a dead primary's does.
	const nudgesForALag = 3
	next := nudge{set: strings.Join(r.Active, ","), count: parseNudge(r.annotation).count + 1}
	switch {
	case r.isAsked(r.annotation):
		next.count = r.asked
	case r.mispublished && (!r.fault().lags || r.nudges >= nudgesForALag):
		next.count, next.asksPeers = max(next.count, r.peerCount+1), true
	}
	return next
}

// attempt is one planned nudge.
type attempt struct{ record *laggingRecord }

// Nudges makes the DNS Operator read the active groups again whenever a local source record lags, until ctx ends.
// The operator does not watch the TXT, but any change to a record has every primary reconcile
// it at once. A nudge is such a change: a new value for an annotation. ttl is the TXT's.
func Nudges(ctx context.Context, results *result.Feed, local kube.API, ttl time.Duration) {
	n := newNudger(ctx, local, ttl)
	results.Follow(ctx, func(update result.Update) {
		for _, name := range update.Changed.Hosts {
			n.update(name, localRecords(update.Result, name))
		}
	})
}

func newNudger(ctx context.Context, local kube.API, ttl time.Duration) *nudger {
	n := &nudger{local: local, ttl: ttl, lagging: map[string][]*laggingRecord{}}
	n.queue = NewQueue(ctx, Lane[*attempt]{
		Rate:     NudgeRate,
		Workers:  nudgeWorkers,
		Jitter:   nudgeJitter,
		Urgent:   true,
		Needed:   func(due *attempt) bool { return n.valueToWrite(due) != "" },
		Write:    n.write,
		Counters: metrics.NudgeWrites,
		Warn:     warnOfNudge,
	})
	return n
}

func localRecords(latest *result.Result, hostName string) []localRecord {
	host := latest.Host(hostName)
	if host == nil {
		return nil
	}
	var records []localRecord
	var peerCount, asked uint64
	for site, source := range host.Sources() {
		switch {
		case site.Leaving:
		case site.Cluster == latest.LocalCluster:
			records = append(records, localRecord{Record: source.Record, Active: source.Active, mispublished: host.Mispublished})
		default:
			theirs := parseNudge(source.Nudge)
			peerCount = max(peerCount, theirs.count)
			if theirs.asksPeers && theirs.isFor(source.Active) {
				asked = max(asked, theirs.count)
			}
		}
	}
	for i := range records {
		records[i].peerCount, records[i].asked = peerCount, asked
	}
	return records
}

// update gives the present state of a host's local source records.
func (n *nudger) update(host string, records []localRecord) {
	n.mu.Lock()
	defer n.mu.Unlock()

	var current []*laggingRecord
	for _, record := range records {
		if record.fault() != (fault{}) || record.isAsked(record.Nudge) {
			current = append(current, n.track(host, record))
		}
	}
	for _, old := range n.lagging[host] {
		if !slices.Contains(current, old) {
			old.ended = true
			old.planned = nil
		}
	}
	if len(current) == 0 {
		delete(n.lagging, host)
		return
	}
	n.lagging[host] = current
}

// track returns what is known of a record that lags. If the lag is new, it plans the first nudge.
func (n *nudger) track(host string, record localRecord) *laggingRecord {
	isSame := func(known *laggingRecord) bool {
		return known.key == record.Key && slices.Equal(known.Active, record.Active) && known.fault() == record.fault()
	}
	tracked := &laggingRecord{key: record.Key, annotation: record.Nudge}
	i := slices.IndexFunc(n.lagging[host], isSame)
	if i >= 0 {
		tracked = n.lagging[host][i]
	}
	isNewlyAsked := record.asked > tracked.asked && record.isAsked(record.Nudge)
	tracked.localRecord = record
	n.observeAnnotation(tracked, record.Nudge)
	switch {
	case isNewlyAsked, i < 0 && record.fault().lags:
		tracked.planned = &attempt{record: tracked}
		n.queue.Add(tracked.planned)
	case i < 0:
		tracked.planned = &attempt{record: tracked}
		n.queue.AddAfter(tracked.planned, publishingTime)
	}
	return tracked
}

// observeAnnotation counts a nudge once, whichever replica wrote it.
func (n *nudger) observeAnnotation(record *laggingRecord, annotation string) {
	if annotation == record.annotation {
		return
	}
	record.annotation = annotation
	if parseNudge(annotation).isFor(record.Active) {
		n.countNudge(record)
	}
}

// countNudge counts a nudge and plans the next. Repeats have to end, because a
// primary that has been removed leaves an entry in the record that lags for ever.
func (n *nudger) countNudge(record *laggingRecord) {
	record.nudges++
	if record.nudges == 1 {
		record.firstNudge = time.Now()
	}
	if record.ended || time.Since(record.firstNudge) > 2*n.ttl+firstRepeat {
		record.planned = nil
		return
	}
	doublings := min(record.nudges-1, 30)
	record.planned = &attempt{record: record}
	n.queue.AddAfter(record.planned, firstRepeat<<doublings)
}

// valueToWrite returns an attempt's annotation, or "" if the attempt is no longer planned.
func (n *nudger) valueToWrite(due *attempt) string {
	n.mu.Lock()
	defer n.mu.Unlock()

	if due.record.planned != due {
		return ""
	}
	return due.record.next().String()
}

func (n *nudger) write(ctx context.Context, due *attempt) (Turn, error) {
	// Another replica may have written during the wait.
	value := n.valueToWrite(due)
	if value == "" {
		return Turn{}, nil
	}
	record := due.record
	err := annotate(ctx, n.local, record.key, value)

	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case err == nil:
		// The watch may have shown the write before the reply came.
		n.observeAnnotation(record, value)
	case OutcomeOf(err) == Refused:
		// A missing permission is unlikely to appear soon. Counting the attempt lets the repeats end.
		n.countNudge(record)
	}
	wasJustDeleted := kube.HasCode(err, http.StatusNotFound)
	return Turn{Written: err == nil, Quiet: wasJustDeleted}, err
}

func warnOfNudge(due *attempt, outcome Outcome, err error) {
	if outcome == Refused {
		log.Warningf("May not nudge DNSRecord %s, so the operator will follow late; "+
			"grant patch on dnsrecords, or set `nudge off`: %v", due.record.key, err)
		return
	}
	log.Warningf("Cannot nudge DNSRecord %s, and will keep trying: %v", due.record.key, err)
}
