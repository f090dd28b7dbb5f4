package report

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
)

var epoch = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

func transition(kind TransitionKind, at time.Duration, why string, hosts ...string) Transition {
	return Transition{
		Time: epoch.Add(at), Scope: hosts[0], Kind: kind, Why: why, Hosts: hosts,
		Groups: []GroupChange{{Name: "east", From: decide.Active, To: decide.Unhealthy}},
	}
}

// flapping returns a host's failures and recoveries, one a second, as a server with that clock sees them.
func flapping(count int, clock time.Duration, why string) History {
	var entries History
	for i := range count {
		kind := []TransitionKind{KindFailover, KindRecovery}[i%2]
		entries = append(entries, transition(kind, clock+time.Duration(i)*time.Second, why, "flap.example.com"))
	}
	return entries
}

func TestServersWithOtherClocksAndWordingsAddNothing(t *testing.T) {
	for _, skew := range []time.Duration{-7 * time.Second, 0, 7 * time.Second} {
		servers := []History{flapping(12, 0, "probe"), flapping(12, skew, "check")}
		progress := make([]MergeProgress, 2)
		var merged History
		for i := range 12 {
			// They take turns at being first.
			for _, server := range []int{i / 3 % 2, 1 - i/3%2} {
				merged, _ = merged.Merge(servers[server][i:i+1], &progress[server])
			}
			require.Len(t, merged, i+1, "skew %s", skew)
			assert.Equal(t, servers[0][i].Kind, merged[i].Kind)
		}
	}
}

func TestARestartedServerDoesNotTakeANewFailureForAnOldOne(t *testing.T) {
	seen := flapping(3, 0, "probe")
	merged, changed := seen[:2].Merge(seen[2:], &MergeProgress{Start: epoch.Add(1500 * time.Millisecond)})
	assert.True(t, changed)
	assert.Len(t, merged, 3)
}

func TestAMassFailureIsOneEntryThatKeepsEachHostsCause(t *testing.T) {
	var failures History
	for i := range 10_000 {
		why := []string{"503", "refused"}[i%2]
		failures = append(failures, transition(KindFailover, time.Duration(i)*time.Millisecond, why, fmt.Sprintf("h%d.example.com", i)))
	}
	before := History{transition(KindDrain, -time.Hour, "drained", "h1.example.com")}
	merged, _ := before.Merge(failures, new(MergeProgress))
	data, _, err := EncodeHistory(merged)
	require.NoError(t, err)
	decoded, err := DecodeHistory(data)
	require.NoError(t, err)

	require.Len(t, decoded, 2)
	assert.Len(t, decoded[1].Hosts, 10_000)
	assert.False(t, decoded[1].HasHost("other.example.com"))
	assert.Equal(t, "503", decoded[1].Of("h42.example.com").Why)
	assert.Equal(t, "refused", decoded[1].Of("h43.example.com").Why)
	_, changed := decoded.Merge(failures, new(MergeProgress))
	assert.False(t, changed)
}

func TestFlappingPushesOutOnlyItself(t *testing.T) {
	const flaps = 3 * MaxHistoryEntries
	drain := transition(KindDrain, -time.Hour, "drained", "flap.example.com")
	trimmed := slices.Concat(History{drain}, flapping(flaps, 0, "503")).Trimmed()
	require.Len(t, trimmed, MaxHistoryEntries)
	assert.Equal(t, drain, trimmed[0])
	assert.Equal(t, epoch, trimmed[1].Time, "when the flapping began")
	counted := 0
	for _, entry := range trimmed[1:] {
		counted += 1 + entry.Omitted
	}
	assert.Equal(t, flaps, counted)
}

func TestLargeEntriesMakeRoomFirst(t *testing.T) {
	entries := History{transition(KindDrain, -time.Hour, "drained", "a.example.com")}
	for i := range 8 {
		hosts := make([]string, 10_000)
		for j := range hosts {
			hosts[j] = rand.Text()
		}
		entries = append(entries, transition(KindFailover, time.Duration(i)*time.Hour, "503", hosts...))
	}
	data, kept, err := EncodeHistory(entries)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(data), MaxHistoryBytes)
	assert.Equal(t, entries[0], kept[0])
	assert.Equal(t, entries[8].Time, kept[len(kept)-1].Time)
}

func TestBadDataIsRefused(t *testing.T) {
	_, err := DecodeHistory([]byte("plain text, not compressed"))
	require.ErrorContains(t, err, "not gzip")
	newer, err := compress(storedHistory{Version: historyVersion + 1})
	require.NoError(t, err)
	_, err = DecodeHistory(newer)
	require.ErrorIs(t, err, ErrNewerHistory)
	long, err := compress(storedHistory{Version: historyVersion, Transitions: make(History, MaxHistoryEntries+1)})
	require.NoError(t, err)
	_, err = DecodeHistory(long)
	require.ErrorContains(t, err, "more than 500 entries")
}

func TestSinceIsRestoredOnlyWhereTheHistoryKnowsIt(t *testing.T) {
	started := epoch.Add(time.Hour)
	host := func(name string, state decide.State, since time.Time) Host {
		return Host{Name: name, Groups: []Group{{Name: "east", State: state, Since: since}}}
	}
	hosts := []Host{
		host("a", decide.Unhealthy, started), host("b", decide.Active, started),
		host("c", decide.Unhealthy, started.Add(time.Minute)), host("d", decide.Unhealthy, started),
	}
	entries := History{transition(KindFailover, 0, "503", "a", "b", "c")}
	for i, want := range []time.Time{epoch, started, started.Add(time.Minute), started} {
		entries.RestoreSince(&hosts[i], started)
		assert.Equal(t, want, hosts[i].Groups[0].Since, hosts[i].Name)
	}
}

func TestEachHostOfAFoldedEntryKeepsItsOwnStory(t *testing.T) {
	// The names are in another order than the times, and the servers' reports arrive in two folded parts.
	var failures History
	for i := range 9 {
		cause := []string{"returned 503", "got no reply"}[i%2]
		failure := transition(KindFailover, time.Duration(i)*7*time.Second, "east: "+cause, fmt.Sprintf("h%d.example.com", 9-i))
		failure.Groups[0].Cause = cause
		failure.Timing = spans{Detection: Milliseconds(1000 + i%5), Cached: 2000, Within: 30_000}.around(failure.Time)
		failures = append(failures, failure)
	}
	early, _ := History{}.Merge(failures[:5], new(MergeProgress))
	late, _ := History{}.Merge(failures[3:], new(MergeProgress))
	merged, _ := early.Merge(late, new(MergeProgress))
	data, _, err := EncodeHistory(merged)
	require.NoError(t, err)
	decoded, err := DecodeHistory(data)
	require.NoError(t, err)

	require.Len(t, decoded, 1)
	assert.Equal(t, failures[8].Time, decoded[0].Until)
	assert.Equal(t, failures[4].Timing, decoded[0].Timing, "the slowest")
	for _, failure := range failures {
		assert.Equal(t, failure, decoded[0].Of(failure.Hosts[0]))
	}
	last := Host{Name: "h1.example.com", Groups: []Group{{Name: "east", State: decide.Unhealthy, Since: epoch.Add(time.Hour)}}}
	decoded.RestoreSince(&last, epoch.Add(time.Hour))
	assert.Equal(t, failures[8].Time, last.Groups[0].Since)
}

func TestNoCauseIsLostHoweverManyThereAre(t *testing.T) {
	var failures History
	for i := range 1000 {
		failures = append(failures, transition(KindFailover, time.Duration(i)*time.Millisecond, fmt.Sprint("gateway ", i), fmt.Sprintf("h%d.example.com", i)))
	}
	merged, _ := History{}.Merge(failures, new(MergeProgress))
	assert.Len(t, merged, 16)
	for _, failure := range failures {
		found := Search(failure.Hosts[0]).Among(merged)
		require.Len(t, found, 1)
		assert.Equal(t, failure.Why, found[0].Why)
	}
}

func TestAFailoverTookAsLongAsAnyServerSawItTake(t *testing.T) {
	seen := func(at time.Duration, took spans) History {
		failure := transition(KindFailover, at, "hangs", "shop.example.com")
		failure.Timing = took.around(failure.Time)
		return History{failure}
	}
	outside := seen(0, spans{Detection: 8000, Cached: 2500, Within: 30_000})
	merged, changed := outside.Merge(seen(9*time.Second, spans{Detection: 15_500, Cached: 2000, Within: 30_000}), new(MergeProgress))
	assert.False(t, changed, "it is not worth a write")
	assert.InDelta(t, 18, merged[0].Timing.Seconds, 0)
	assert.InDelta(t, 10.5, outside[0].Timing.Seconds, 0)
}

func TestAnEntryWithoutEachHostsTimeClaimsNone(t *testing.T) {
	stored := transition(KindFailover, 0, "east: 503", "a.example.com", "b.example.com")
	stored.Until, stored.OtherCauses = epoch.Add(54*time.Second), []Cause{{Why: "east: hangs", Hosts: []string{"b.example.com"}}}
	merged, _ := History{}.Merge(History{stored, transition(KindFailover, 55*time.Second, "east: 503", "c.example.com")}, new(MergeProgress))
	require.Len(t, merged, 2)
	own := merged[0].Of("b.example.com")
	assert.Equal(t, stored.Until, own.Until)
	assert.Equal(t, "east: hangs", own.Groups[0].Cause)
}

func TestALatchedGroupHasBeenATroubleSinceItFailed(t *testing.T) {
	recovery := transition(KindRecovery, time.Hour, "latched", "db")
	recovery.Groups = []GroupChange{{Name: "east", From: decide.Unhealthy, To: decide.Latched}}
	host := Host{Name: "db", Groups: []Group{{Name: "east", State: decide.Latched, Since: recovery.Time}}}
	History{transition(KindFailover, 0, "503", "db"), recovery}.RestoreSince(&host, epoch.Add(-time.Hour))
	assert.Equal(t, epoch, host.TroubleSince())
}

func TestAQuorumsWaitAndAPersonsPartAreNoMiss(t *testing.T) {
	assert.Equal(t, "within 10 s and the quorum's wait", (&Timing{Seconds: 13, WithinSeconds: 10, QuorumSeconds: 6}).Verdict())
	assert.Equal(t, "OVER the objective of 10 s", (&Timing{Seconds: 17, WithinSeconds: 10, QuorumSeconds: 6}).Verdict())
	assert.False(t, (&Timing{Seconds: 300}).IsOver())
}
