package snapshot

import (
	"archive/zip"
	"bufio"
	"fmt"
	"time"

	"example.com/coredns-activegroups/internal/object"
)

// The file is a ZIP archive. That gives each entry a checksum, shows a torn file
// by its missing directory, and lets one watch's objects be read without the others.
const (
	// formatVersion changes only when an older reader would misread the file. Fields and entries may be added within it.
	formatVersion  = 1
	manifestEntry  = "manifest.json"
	decisionsEntry = "decisions.jsonl"
)

// Limits on what is read back. They are above what the quotas let a server hold.
const (
	maxFileBytes  = 64 << 20
	maxEntryBytes = 512 << 20
	maxLineBytes  = 8 << 20
	maxLines      = 500_000
)

// manifest says what the file holds.
type manifest struct {
	Version int       `json:"version"`
	Cluster string    `json:"cluster"`
	Written time.Time `json:"written"`
	Watches []listing `json:"watches"`
}

// watchID tells apart the watches whose objects can differ.
type watchID struct {
	Cluster string `json:"cluster"`
	object.WatchID
}

// datesFileOf reports whether the watch counts towards the age of a cluster's file. The optional kinds do
// not, or a CRD that was removed would make all the stored records unusable a day later.
func (id watchID) datesFileOf(localCluster string) bool {
	isOptional := id.Kind == object.Policies.Plural || id.Kind == object.Drains.Plural || id.Kind == object.Latches.Plural
	return id.Cluster == localCluster && !isOptional
}

// listing is one watch in the manifest.
type listing struct {
	Watch watchID `json:"watch"`
	// Entry has the objects, one on each line.
	Entry string `json:"entry"`
	// Confirmed is when the watch stopped working. For one that works it is left out, and the
	// file's modification time counts. So a file in which nothing changes need only be touched.
	Confirmed time.Time `json:"confirmed,omitzero"`
}

// readLines passes on each line of an entry. The checksum is known to be right only if it returns nil.
func readLines(archive *zip.Reader, name string, each func(line []byte) error) error {
	entry, err := archive.Open(name)
	if err != nil {
		return fmt.Errorf("it has no readable entry %.80q", name)
	}
	defer entry.Close()

	lines := bufio.NewScanner(entry)
	lines.Buffer(nil, maxLineBytes)
	size := 0
	for count := 1; lines.Scan(); count++ {
		size += len(lines.Bytes())
		if count > maxLines || size > maxEntryBytes {
			return fmt.Errorf("%.80q is over the limit of %d lines or %d MiB", name, maxLines, maxEntryBytes>>20)
		}
		if err := each(lines.Bytes()); err != nil {
			return fmt.Errorf("%.80q, line %d: %w", name, count, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%.80q: %w", name, err)
	}
	return nil
}
