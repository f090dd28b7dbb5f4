package object

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readLease(t *testing.T, annotation string) *Verdicts {
	t.Helper()
	const form = `{"metadata":{"name":"ns1","annotations":{%q:%q}},"spec":{"renewTime":"2001-09-09T01:46:40.000000Z"}}`
	read, err := Leases.Decode(fmt.Appendf(nil, form, VerdictsAnnotation, annotation))
	require.NoError(t, err)
	return read
}

func readStored(t *testing.T, change func(*StoredVerdicts)) *Verdicts {
	t.Helper()
	stored := StoredVerdicts{Version: VerdictsVersion, LifetimeSeconds: 2.5}
	change(&stored)
	text, err := json.Marshal(stored)
	require.NoError(t, err)
	return readLease(t, string(text))
}

func TestVerdictsOfVersionOneAreIgnoredWithoutARefusal(t *testing.T) {
	read := readLease(t, `{"version":1,"lifetimeSeconds":2.5,"namespaces":["apps"],"withinSeconds":5,"spacing":1,`+
		`"findings":[{"state":"down","failure":"returned 503","checks":"HKRr6XzNK/M="}],"reaches":["198.51.100.1:443"]}`)
	assert.Equal(t, &Verdicts{Renewed: time.Unix(1e9, 0).UTC()}, read)
}

func TestVerdictsThatCannotBeUsedSayWhy(t *testing.T) {
	const findings = `"findings":[{"opinion":"fails","checks":"AAAAAAAB"}]`
	for annotation, want := range map[string]string{
		`{"version":3,"lifetimeSeconds":2.5,` + findings + `}`:   "format version 3",
		`{"version":3,"findings":"of another shape"}`:            "format version 3",
		`{"version":"x","lifetimeSeconds":2.5,` + findings + `}`: "is missing or is not valid",
		`{"version":2,"lifetimeSeconds":"x",` + findings + `}`:   "is missing or is not valid",
		`{"lifetimeSeconds":2.5,` + findings + `}`:               "is missing or is not valid",
		``: "is missing or is not valid",
		`{"version":2,"lifetimeSeconds":1e300,` + findings + `}`:             "lifetime",
		`{"version":2,` + findings + `}`:                                     "lifetime",
		`{"version":2,"lifetimeSeconds":2.5,"findings":[{"checks":"AAAA"}]}`: "cut short",
		`{"version":2,"lifetimeSeconds":2.5,"sets":[{"scopes":"AAAA"}]}`:     "cut short",
	} {
		read := readLease(t, annotation)
		assert.Contains(t, read.Refusal, want, annotation)
		assert.Zero(t, read.Findings.Len(), annotation)
		assert.Positive(t, read.Lifetime, "or else the refusal would never be reported")
	}
}

func TestEachLimitOnVerdicts(t *testing.T) {
	someIDs := func(n int) []byte { return make([]byte, n*IDBytes) }
	for _, tc := range []struct {
		refusal string
		limit   int
		fill    func(v *StoredVerdicts, n int)
	}{
		{"lifetime", int(MaxVerdictLifetime.Seconds()), func(v *StoredVerdicts, n int) { v.LifetimeSeconds = float64(n) }},
		{"checks and scopes", MaxListedIDs, func(v *StoredVerdicts, n int) {
			v.Findings, v.Sets = []StoredFinding{{Checks: someIDs(n - 10)}}, []StoredSet{{Scopes: someIDs(10)}}
		}},
		{"different findings", MaxListedValues, func(v *StoredVerdicts, n int) { v.Findings = make([]StoredFinding, n) }},
		{"or sets", MaxListedValues, func(v *StoredVerdicts, n int) { v.Sets = make([]StoredSet, n) }},
		{"groups in a set", MaxGroups, func(v *StoredVerdicts, n int) { v.Sets = []StoredSet{{Groups: make([]string, n)}} }},
	} {
		assert.Empty(t, readStored(t, func(v *StoredVerdicts) { tc.fill(v, tc.limit) }).Refusal, tc.refusal)
		assert.Contains(t, readStored(t, func(v *StoredVerdicts) { tc.fill(v, tc.limit+1) }).Refusal, tc.refusal)
	}
}

func TestAnUnknownOpinionOrStandingMovesNothingAndTextStaysOnItsLine(t *testing.T) {
	read := readStored(t, func(v *StoredVerdicts) {
		v.Findings = []StoredFinding{
			{OpinionName: "newer", Finding: Finding{Failure: "a\nb"}, Checks: ID(1).AppendTo(nil)},
			{OpinionName: "passes", Finding: Finding{Standing: "newer"}, Checks: ID(2).AppendTo(nil)},
			{OpinionName: "fails", Finding: Finding{Failure: strings.Repeat("x", 1000)}, Checks: ID(3).AppendTo(nil)},
		}
	})
	want := []Finding{{Failure: "a b"}, {Opinion: Passes}, {Opinion: Fails, Failure: strings.Repeat("x", 250)}}
	assert.Equal(t, want, read.Findings.Values())
}
