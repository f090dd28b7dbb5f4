package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/view/report"
)

func TestSinceIsADurationOrATime(t *testing.T) {
	now := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	for _, text := range []string{"90m", "2026-03-01T08:30:00+01:00"} {
		from, err := parseSince(text, now)
		require.NoError(t, err)
		assert.Equal(t, 90*time.Minute, now.Sub(from))
	}
	for _, text := range []string{"yesterday", "-1h", "5"} {
		_, err := parseSince(text, now)
		require.ErrorContains(t, err, "--since is a duration")
	}
}

func TestAFoldedEntryAnswersForEachHost(t *testing.T) {
	at := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	entries := report.History{{
		Time: at, Until: at.Add(time.Minute), Kind: report.KindFailover, Why: "503",
		Hosts:       []string{"a.example.com", "b.example.com", "c.example.com"},
		OtherCauses: []report.Cause{{Why: "refused\x1b", Hosts: []string{"c.example.com"}}},
	}}
	printed := func(host string, from time.Time) string {
		var out strings.Builder
		a := &app{out: &out}
		require.NoError(t, a.print(historyResult{Transitions: selectEntries(entries, host, from), host: host}))
		return out.String()
	}
	assert.Regexp(t, `a.example.com,b.example.com and 1 more .* 503 \(some hosts had another cause\)`, printed("", at))
	assert.Regexp(t, `failover +c.example.com  .* refused\\x1b`, printed("c.example.com", at.Add(time.Second)))
	assert.Contains(t, printed("d.example.com", at), "No transition of d.example.com")
	assert.Contains(t, printed("", at.Add(time.Hour)), "No transition of any host")
}

func TestHistorySuggestsAHostByTheStartOfItsName(t *testing.T) {
	entries := report.History{{Hosts: []string{"db.example.com", "shop.example.com"}}}
	assert.Equal(t, "; did you mean db.example.com?", suggestHost(entries, "db"))
	assert.Empty(t, suggestHost(entries, "db.example.com"))
}

func TestHistoryFindsTheWildcardThatANameIsUnder(t *testing.T) {
	entries := report.History{{Hosts: []string{"*.apps.example.com", "shop.apps.example.com"}}}
	for name, want := range map[string]string{
		"a.b.apps.example.com": "*.apps.example.com", "apps.example.com": "*.apps.example.com", "shop.apps.example.com": "shop.apps.example.com", "": "",
	} {
		assert.Equal(t, want, hostIn(entries, name))
	}
}
