package snapshot

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/publish/write"
)

func writeFile(place Place, current *snapshot) error {
	return write.File(place.path(), func(file *os.File) error { return fillFile(file, place.LocalCluster, current) })
}

func fillFile(file *os.File, localCluster string, current *snapshot) error {
	if err := writeArchive(file, localCluster, current); err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() > maxFileBytes {
		return fmt.Errorf("it takes %d MiB, and the limit is %d", info.Size()>>20, maxFileBytes>>20)
	}
	return os.Chtimes(file.Name(), current.taken, current.taken)
}

// writeArchive encodes one object at a time, so the state is in memory a second time only in compressed form.
func writeArchive(out io.Writer, localCluster string, current *snapshot) error {
	archive := zip.NewWriter(out)
	maker := newPieceMaker(time.Now().Add(pausingTime))
	add := func(name string, fill func(io.Writer) error) error {
		whole, err := maker.make(fill)
		if err != nil {
			return err
		}
		return addEntry(archive, name, whole)
	}

	contents := manifest{Version: formatVersion, Cluster: localCluster, Written: current.taken.UTC()}
	for i, id := range slices.SortedFunc(maps.Keys(current.marks), watchID.compare) {
		m := current.marks[id]
		name := fmt.Sprintf("%d-%s.jsonl", i, id.Kind)
		contents.Watches = append(contents.Watches, listing{Watch: id, Entry: name, Confirmed: m.confirmed.UTC()})
		pieces, err := m.watch.pieces(maker, current.decided)
		if err == nil {
			err = addEntry(archive, name, pieces...)
		}
		if err != nil {
			return err
		}
	}
	if err := add(decisionsEntry, current.decided.write); err != nil {
		return err
	}
	if err := add(manifestEntry, func(entry io.Writer) error { return object.WriteLine(entry, contents) }); err != nil {
		return err
	}
	return archive.Close()
}

func (id watchID) compare(other watchID) int {
	return cmp.Or(cmp.Compare(id.Cluster, other.Cluster), cmp.Compare(id.Kind, other.Kind))
}
