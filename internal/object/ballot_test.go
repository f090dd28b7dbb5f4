package object

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
)

func leaseOf(annotations map[string]string) *kube.Header {
	lease := new(kube.Header)
	lease.Metadata.Annotations = annotations
	return lease
}

// The text is version 1 of the format, which every later release has to read.
func TestABallotOfVersion1(t *testing.T) {
	annotations := map[string]string{
		VotersAnnotation: "a,b,hub",
		BallotAnnotation: `{"version":1,"cluster":"a","counted":["a","b"],` +
			`"latches":[{"latch":{"counter":1,"serving":["a"],"tier":0,"why":"first"},"scopes":"TlE/mrsc"}],` +
			`"votes":[{"latch":{"counter":2,"serving":["b"],"tier":1,"out":["a"],"why":"503"},"withdrawing":true,"scopes":"TlE/mrsc"}]}`,
	}
	db := ScopeID("db.example.com.")
	want := &Ballot{
		Cluster: "a", Known: []string{"a", "b", "hub"}, Counted: []string{"a", "b"},
		Latches: map[ID]*LatchSpec{db: {Counter: 1, Serving: []string{"a"}, Why: "first"}},
		Votes:   map[ID]Vote{db: {Latch: &LatchSpec{Counter: 2, Tier: 1, Serving: []string{"b"}, Out: []string{"a"}, Why: "503"}, Withdrawing: true}},
	}
	written, err := want.Annotations()
	require.NoError(t, err)
	assert.Equal(t, annotations, written)
	read, err := ParseBallot(leaseOf(annotations))
	require.NoError(t, err)
	assert.Equal(t, want, read)
}

func TestAVoterThatAPersonRemovesIsNotCounted(t *testing.T) {
	ballot, err := ParseBallot(leaseOf(map[string]string{
		VotersAnnotation: "b, a\n",
		BallotAnnotation: `{"version":1,"cluster":"a","counted":["a","b","hub"]}`,
	}))
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, ballot.Known)
	assert.Equal(t, []string{"a", "b"}, ballot.Counted)
}

func TestBadBallotsAreRefused(t *testing.T) {
	const start = `{"version":1,"cluster":"a",`
	for text, want := range map[string]string{
		``:                              "is missing or is not valid",
		`[]`:                            "is missing or is not valid",
		`{"version":2}`:                 "format version 2",
		`{"version":1,"cluster":"a b"}`: "a b",
		start + `"votes":[{"latch":{"counter":1},"scopes":""}]}`:                     "names no group",
		start + `"votes":[{"latch":{"counter":1,"serving":["a"]},"scopes":"AA=="}]}`: "cut short",
		start + `"latches":[{"latch":{"counter":-1,"serving":["a"]}}]}`:              "counter",
	} {
		_, err := ParseBallot(leaseOf(map[string]string{VotersAnnotation: "a", BallotAnnotation: text}))
		assert.ErrorContains(t, err, want, text)
	}
}

// Kubernetes allows an object 256 KiB of annotations.
func TestABallotHoldsTheFailureOfTenThousandHosts(t *testing.T) {
	ballot := Ballot{Cluster: "a", Latches: map[ID]*LatchSpec{}, Votes: map[ID]Vote{}}
	for i := range 10000 {
		host := fmt.Sprintf("host-%d.example.com.", i)
		why := host + strings.Repeat(" has failed", 10)
		ballot.Latches[ScopeID(host)] = &LatchSpec{Counter: 1, Serving: []string{"a"}, Why: why}
		ballot.Votes[ScopeID(host)] = Vote{Latch: &LatchSpec{Counter: 2, Tier: 1, Serving: []string{"b"}, Out: []string{"a"}, Why: why}}
	}
	annotations, err := ballot.Annotations()
	require.NoError(t, err)
	assert.Less(t, len(annotations[BallotAnnotation]), 255<<10)
	read, err := ParseBallot(leaseOf(annotations))
	require.NoError(t, err)
	assert.Len(t, read.Votes, 10000)
}
