package snapshot

import (
	"archive/zip"
	"cmp"
	"compress/flate"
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

// writeArchive encodes one object at a time, so the state is never whole in memory a second time.
func writeArchive(out io.Writer, localCluster string, current *snapshot) error {
	archive := zip.NewWriter(out)
	compressor, err := flate.NewWriter(nil, flate.BestSpeed)
	if err != nil {
		return err
	}
	archive.RegisterCompressor(zip.Deflate, func(entry io.Writer) (io.WriteCloser, error) {
		compressor.Reset(entry)
		return compressor, nil
	})
	pauseUntil := time.Now().Add(pausingTime)
	add := func(name string, fill func(io.Writer) error) error {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: current.taken})
		if err != nil {
			return err
		}
		return fill(newPausingWriter(entry, pauseUntil))
	}

	contents := manifest{Version: formatVersion, Cluster: localCluster, Written: current.taken.UTC()}
	for i, id := range slices.SortedFunc(maps.Keys(current.marks), watchID.compare) {
		m := current.marks[id]
		name := fmt.Sprintf("%d-%s.jsonl", i, id.Kind)
		contents.Watches = append(contents.Watches, listing{Watch: id, Entry: name, Confirmed: m.confirmed.UTC()})
		if err := add(name, func(entry io.Writer) error { return m.watch.write(entry, current.decided) }); err != nil {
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
