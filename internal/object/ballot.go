package object

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/kube"
)

// Each voter has one ballot: a Lease in its name servers' namespace, which those write by compare-and-swap.
// It has no label, so that nothing takes it for a name server's verdicts and deletes it as abandoned.
const (
	BallotName = "activegroups-ballot"
	// VotersAnnotation holds Ballot.Known, with commas between the names, because a person may have to edit it.
	VotersAnnotation = "activegroups/voters"
	// BallotAnnotation holds the rest, as JSON.
	BallotAnnotation = "activegroups/ballot"
	// BallotVersion is that of the JSON. Within a version, fields are only ever added.
	BallotVersion = 1
)

const (
	// maxVoters leaves room for some that have gone for good, and have yet to be removed.
	maxVoters = 2 * (MaxPeers + 1)
	// maxBallotWordings is how many latches keep their Why. Each wording takes an entry of its own.
	maxBallotWordings = 64
)

// Ballot is what one voter has to say. Nothing changes one that has been read.
type Ballot struct {
	// ResourceVersion is that of the Lease, or "" for one that is yet to be created.
	ResourceVersion string
	// Cluster is the voter's own name for itself.
	Cluster string
	// Known has every voter that this one has met, and Counted those that it has seen all of them list. Both are sorted.
	Known, Counted []string
	// Latches has those in force, by scope. They have no addresses and no policy.
	Latches map[ID]*LatchSpec
	// Votes has the latches that the voter has agreed to, and that are not known to be in force, by scope.
	Votes map[ID]Vote
}

// Vote is a voter's word that a latch may be made.
type Vote struct {
	Latch *LatchSpec
	// Withdrawing is set for a vote that may no longer be counted, but that somebody may have counted already.
	Withdrawing bool
}

// IsFor reports whether the vote is for a latch. Voters may differ on which groups of its tier are healthy. Either latch may be nil.
func (v Vote) IsFor(latch *LatchSpec) bool {
	return v.Latch != nil && latch != nil && v.Latch.Counter == latch.Counter && v.Latch.Tier == latch.Tier
}

type storedBallot struct {
	Version int           `json:"version"`
	Cluster string        `json:"cluster"`
	Counted []string      `json:"counted"`
	Latches []storedEntry `json:"latches,omitempty"`
	Votes   []storedEntry `json:"votes,omitempty"`
}

// storedEntry is the scopes that have one latch, or one vote, in common.
type storedEntry struct {
	Latch       LatchSpec `json:"latch"`
	Withdrawing bool      `json:"withdrawing,omitempty"`
	Scopes      []byte    `json:"scopes"`
}

// ParseBallot reads the Lease of a ballot.
func ParseBallot(lease *kube.Header) (*Ballot, error) {
	var stored storedBallot
	err := json.Unmarshal([]byte(lease.Metadata.Annotations[BallotAnnotation]), &stored)
	switch {
	case stored.Version > BallotVersion:
		return nil, fmt.Errorf("it has format version %d, and this server reads version %d", stored.Version, BallotVersion)
	case err != nil || stored.Version != BallotVersion:
		return nil, errors.New("the annotation " + BallotAnnotation + " is missing or is not valid")
	}
	known, knownErr := ParseGroups(lease.Metadata.Annotations[VotersAnnotation])
	latches, latchesErr := parseEntries(stored.Latches)
	votes, votesErr := parseEntries(stored.Votes)
	err = cmp.Or(CheckGroup(stored.Cluster), inField(VotersAnnotation, knownErr), checkCount("voters", len(known), maxVoters), latchesErr, votesErr)
	if err != nil {
		return nil, errors.New(shortReason(err.Error()))
	}

	b := &Ballot{ResourceVersion: lease.Metadata.ResourceVersion, Cluster: stored.Cluster, Known: known, Latches: map[ID]*LatchSpec{}, Votes: votes}
	b.Counted = slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !slices.Contains(stored.Counted, name) })
	for id, entry := range latches {
		b.Latches[id] = entry.Latch
	}
	return b, nil
}

func parseEntries(stored []storedEntry) (map[ID]Vote, error) {
	entries := map[ID]Vote{}
	for _, entry := range stored {
		written := LatchObject("", ".", &entry.Latch).Spec
		latch, err := readLatchSpec(written)
		switch {
		case err != nil:
			return nil, err
		case !latch.InForce() || len(entry.Scopes)%IDBytes != 0:
			return nil, errors.New("an entry names no group, or its list of IDs is cut short")
		}
		for id := range slices.Chunk(entry.Scopes, IDBytes) {
			entries[ReadID(id)] = Vote{Latch: &latch, Withdrawing: entry.Withdrawing}
		}
	}
	return entries, nil
}

// Annotations returns those of the ballot's Lease.
func (b *Ballot) Annotations() (map[string]string, error) {
	latches := make(map[ID]Vote, len(b.Latches))
	for id, latch := range b.Latches {
		latches[id] = Vote{Latch: latch}
	}
	stored := storedBallot{Version: BallotVersion, Cluster: b.Cluster, Counted: b.Counted, Latches: foldEntries(latches), Votes: foldEntries(b.Votes)}
	text, err := json.Marshal(stored)
	return map[string]string{BallotAnnotation: string(text), VotersAnnotation: strings.Join(b.Known, ",")}, err
}

func foldEntries(entries map[ID]Vote) []storedEntry {
	var stored []storedEntry
	indexOf := map[string]int{}
	keyOf := func(entry storedEntry) string { return fmt.Sprintf("%#v", entry) }
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		entry := storedEntry{Latch: *entries[id].Latch, Withdrawing: entries[id].Withdrawing}
		entry.Latch.Addresses, entry.Latch.Policy = nil, ""
		entry.Latch.Why = fmt.Sprintf("%.*s", v1alpha1.MaxNoteLength, entry.Latch.Why)
		i, known := indexOf[keyOf(entry)]
		if !known && len(stored) >= maxBallotWordings && !entry.Latch.IsPromotion() {
			entry.Latch.Why = "the voters have agreed on it"
			i, known = indexOf[keyOf(entry)]
		}
		if !known {
			i, indexOf[keyOf(entry)] = len(stored), len(stored)
			stored = append(stored, entry)
		}
		stored[i].Scopes = id.AppendTo(stored[i].Scopes)
	}
	return stored
}
