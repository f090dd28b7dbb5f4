package history

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/view/report"
)

var epoch = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

func transition(kind report.TransitionKind, at time.Duration, why string, hosts ...string) report.Transition {
	return report.Transition{
		Time: epoch.Add(at), Scope: hosts[0], Kind: kind, Why: why, Hosts: hosts,
		Groups: []report.GroupChange{{Name: "east", From: decide.Active, To: decide.Unhealthy}},
	}
}

// flapping returns a host's failures and recoveries, one a second, as a server with that clock sees them.
func flapping(count int, clock time.Duration, why string) Entries {
	var entries Entries
	for i := range count {
		kind := []report.TransitionKind{report.KindFailover, report.KindRecovery}[i%2]
		entries = append(entries, transition(kind, clock+time.Duration(i)*time.Second, why, "flap.example.com"))
	}
	return entries
}

func TestServersWithOtherClocksAndWordingsAddNothing(t *testing.T) {
	for _, skew := range []time.Duration{-7 * time.Second, 0, 7 * time.Second} {
		servers := []Entries{flapping(12, 0, "probe"), flapping(12, skew, "check")}
		progress := make([]Progress, 2)
		var merged Entries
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
	merged, changed := seen[:2].Merge(seen[2:], &Progress{Start: epoch.Add(1500 * time.Millisecond)})
	assert.True(t, changed)
	assert.Len(t, merged, 3)
}

func TestAMassFailureIsOneEntryThatKeepsEachHostsCause(t *testing.T) {
	var failures Entries
	for i := range 10_000 {
		why := []string{"503", "refused"}[i%2]
		failures = append(failures, transition(report.KindFailover, time.Duration(i)*time.Millisecond, why, fmt.Sprintf("h%d.example.com", i)))
	}
	before := Entries{transition(report.KindDrain, -time.Hour, "drained", "h1.example.com")}
	merged, _ := before.Merge(failures, new(Progress))
	data, _, err := Encode(merged)
	require.NoError(t, err)
	decoded, err := Decode(data)
	require.NoError(t, err)

	require.Len(t, decoded, 2)
	assert.Len(t, decoded[1].Hosts, 10_000)
	assert.False(t, decoded[1].HasHost("other.example.com"))
	assert.Equal(t, "503", decoded[1].WhyFor("h42.example.com"))
	assert.Equal(t, "refused", decoded[1].WhyFor("h43.example.com"))
	_, changed := decoded.Merge(failures, new(Progress))
	assert.False(t, changed)
}

func TestFlappingPushesOutOnlyItself(t *testing.T) {
	const flaps = 3 * MaxEntries
	drain := transition(report.KindDrain, -time.Hour, "drained", "flap.example.com")
	trimmed := slices.Concat(Entries{drain}, flapping(flaps, 0, "503")).Trimmed()
	require.Len(t, trimmed, MaxEntries)
	assert.Equal(t, drain, trimmed[0])
	assert.Equal(t, epoch, trimmed[1].Time, "when the flapping began")
	counted := 0
	for _, entry := range trimmed[1:] {
		counted += 1 + entry.Omitted
	}
	assert.Equal(t, flaps, counted)
}

func TestLargeEntriesMakeRoomFirst(t *testing.T) {
	entries := Entries{transition(report.KindDrain, -time.Hour, "drained", "a.example.com")}
	for i := range 8 {
		hosts := make([]string, 10_000)
		for j := range hosts {
			hosts[j] = rand.Text()
		}
		entries = append(entries, transition(report.KindFailover, time.Duration(i)*time.Hour, "503", hosts...))
	}
	data, kept, err := Encode(entries)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(data), MaxStoredBytes)
	assert.Equal(t, entries[0], kept[0])
	assert.Equal(t, entries[8].Time, kept[len(kept)-1].Time)
}

func TestBadDataIsRefused(t *testing.T) {
	_, err := Decode([]byte("plain text, not compressed"))
	require.ErrorContains(t, err, "not gzip")
	newer, err := compress(document{Version: formatVersion + 1})
	require.NoError(t, err)
	_, err = Decode(newer)
	require.ErrorIs(t, err, ErrNewerFormat)
	long, err := compress(document{Version: formatVersion, Transitions: make(Entries, MaxEntries+1)})
	require.NoError(t, err)
	_, err = Decode(long)
	require.ErrorContains(t, err, "more than 500 entries")
}

func TestSinceIsRestoredOnlyWhereTheHistoryKnowsIt(t *testing.T) {
	started := epoch.Add(time.Hour)
	host := func(name string, state decide.State, since time.Time) report.Host {
		return report.Host{Name: name, Groups: []report.Group{{Name: "east", State: state, Since: since}}}
	}
	hosts := []report.Host{
		host("a", decide.Unhealthy, started), host("b", decide.Active, started),
		host("c", decide.Unhealthy, started.Add(time.Minute)), host("d", decide.Unhealthy, started),
	}
	entries := Entries{transition(report.KindFailover, 0, "503", "a", "b", "c")}
	for i, want := range []time.Time{epoch, started, started.Add(time.Minute), started} {
		entries.RestoreSince(&hosts[i], started)
		assert.Equal(t, want, hosts[i].Groups[0].Since, hosts[i].Name)
	}
}
