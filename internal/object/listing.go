package object

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// ID names a check or a scope in published verdicts. Every name server works out the same one.
type ID uint64

// IDBytes is the size of an ID.
const IDBytes = 6

func idOf(text string) ID {
	sum := sha256.Sum256([]byte(text))
	return ReadID(sum[:])
}

// ReadID reads an ID from the start of its stored form.
func ReadID(stored []byte) ID {
	return ID(binary.BigEndian.Uint32(stored))<<16 | ID(binary.BigEndian.Uint16(stored[4:]))
}

// AppendTo appends an ID's stored form.
func (id ID) AppendTo(stored []byte) []byte {
	var whole [8]byte
	binary.BigEndian.PutUint64(whole[:], uint64(id))
	return append(stored, whole[len(whole)-IDBytes:]...)
}

// ScopeID returns the ID of a canonical scope.
func ScopeID(scope string) ID { return idOf(dnsutil.Display(scope)) }

// GatewayID returns the ID of the connects to the request's gateway.
func (r ProbeRequest) GatewayID() ID { return idOf(r.Gateway()) }

// ID returns the ID of a canonical root host's check. The host is part of it, so that no team's probe can speak for another's.
func (r ProbeRequest) ID(host string) ID {
	text := dnsutil.Display(host) + " " + r.Gateway()
	if !r.ConnectOnly {
		scheme := "http"
		if r.HTTPS {
			scheme = "https"
		}
		text += " " + scheme + "://" + dnsutil.Display(r.Hostname) + r.Path
	}
	if r.GRPC {
		text += " grpc"
	} else if r.Statuses != "" {
		text += " " + string(r.Statuses)
	}
	return idOf(text)
}

// Listing gives thousands of IDs one of a few values each. Every renewal of a Lease makes a new one, so it is kept small.
type Listing[T any] struct {
	values []T
	// entries is sorted. Each has an ID, and below that the index of its value.
	entries []uint64
}

const indexBits = 16

// NewListing returns the listing in which the IDs in stored[i] have values[i]. There must be under 65,536 values.
func NewListing[T any](values []T, stored [][]byte) Listing[T] {
	l := Listing[T]{values: values}
	for i, ids := range stored {
		l.entries = slices.Grow(l.entries, len(ids)/IDBytes)
		for id := range slices.Chunk(ids, IDBytes) {
			l.entries = append(l.entries, uint64(ReadID(id))<<indexBits|uint64(i)) //nolint:gosec // an index is not negative
		}
	}
	slices.Sort(l.entries)
	return l
}

// Len returns the number of IDs.
func (l Listing[T]) Len() int { return len(l.entries) }

// Values returns the values, which must not be changed.
func (l Listing[T]) Values() []T { return l.values }

// Get returns the value of an ID.
func (l Listing[T]) Get(id ID) (value T, listed bool) {
	i, _ := slices.BinarySearch(l.entries, uint64(id)<<indexBits)
	if i == len(l.entries) || ID(l.entries[i]>>indexBits) != id {
		return value, false
	}
	return l.values[l.entries[i]%(1<<indexBits)], true
}

// IDs yields every ID.
func (l Listing[T]) IDs() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for _, entry := range l.entries {
			if !yield(ID(entry >> indexBits)) {
				return
			}
		}
	}
}

// SameFindings reports quickly whether a renewal has changed nothing.
func SameFindings(one, other Listing[Finding]) bool {
	return slices.Equal(one.values, other.values) && slices.Equal(one.entries, other.entries)
}
