package snapshot

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	json "github.com/go-json-experiment/json"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// clockTolerance is how far ahead of our clock a time in the file may be. Past that, its age is unknown.
const clockTolerance = time.Hour

// storedWatch is one watch's objects in the file that was there at start. They
// stay compressed unless they are needed, which in most starts they are not.
type storedWatch struct {
	id        watchID
	confirmed time.Time
	archive   *zip.Reader
	entry     string

	once sync.Once
	// objects is a map[kube.Key]T, with the T of the watch's kind.
	objects any
	err     error
}

// read takes from the file all that is recent enough.
func (k *Keeper) read(now time.Time) error {
	archive, modified, err := openArchive(k.place.path())
	if err != nil {
		return err
	}
	contents, err := readManifest(archive, k.place.LocalCluster)
	if err != nil {
		return err
	}
	// A copy of an old file has a new modification time, but no file is touched for longer than rewriteInterval.
	touched := deadline.Earliest(modified, contents.Written.Add(rewriteInterval))

	stored := map[watchID]*storedWatch{}
	for _, listed := range contents.Watches {
		confirmed := deadline.Earliest(listed.Confirmed, touched)
		if listed.Watch.datesFileOf(k.place.LocalCluster) {
			k.confirmed = deadline.Earliest(k.confirmed, confirmed)
		}
		if checkAge(confirmed, now) == nil {
			stored[listed.Watch] = &storedWatch{id: listed.Watch, confirmed: confirmed, archive: archive, entry: listed.Entry}
		}
	}
	if k.confirmed.IsZero() {
		return errors.New("it has nothing of the local cluster")
	}
	if err := checkAge(k.confirmed, now); err != nil {
		return err
	}
	decisions, err := readDecisions(archive)
	if err != nil {
		return err
	}
	k.stored = stored
	k.decisions = decisions
	return nil
}

func checkAge(confirmed, now time.Time) error {
	switch age := now.Sub(confirmed); {
	case age > MaxAge:
		return fmt.Errorf("it was last confirmed %s ago, and the limit is a day", age.Round(time.Second))
	case age < -clockTolerance:
		return fmt.Errorf("it is dated %s, which is in the future", confirmed.Format(time.RFC3339))
	}
	return nil
}

// openArchive reads the whole file, so that it can be replaced while its entries may still be needed.
func openArchive(path string) (archive *zip.Reader, modified time.Time, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, modified, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil, modified, fmt.Errorf("it is not a regular file of at most %d MiB", maxFileBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, modified, err
	}
	archive, err = zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, modified, fmt.Errorf("it is torn, or is no state file: %w", err)
	}
	return archive, info.ModTime(), nil
}

func readManifest(archive *zip.Reader, localCluster string) (manifest, error) {
	var contents manifest
	err := readLines(archive, manifestEntry, func(line []byte) error { return json.Unmarshal(line, &contents) })
	switch {
	case contents.Version > formatVersion:
		// This comes before err, because another version may give the other fields other types.
		return contents, fmt.Errorf("its format version is %d, and this server reads only %d", contents.Version, formatVersion)
	case err != nil:
		return contents, err
	case contents.Version < 1:
		return contents, errors.New("it has no format version")
	case contents.Cluster != localCluster:
		return contents, fmt.Errorf("it was written in cluster %.80q", contents.Cluster)
	}
	return contents, nil
}

// load returns the stored objects. All the subscribers to one watch get the same map, which must not be changed.
func load[T kube.Object[T]](stored *storedWatch, kind *object.Kind[T], selection kube.Selection) (map[kube.Key]T, error) {
	stored.once.Do(func() {
		objects := map[kube.Key]T{}
		stored.err = readLines(stored.archive, stored.entry, func(line []byte) error {
			key, object, err := kind.Load(line, selection)
			objects[key] = object
			return err
		})
		stored.archive = nil
		if stored.err != nil {
			log.Warningf("The stored %s of cluster %s are not used: %v", kind.Plural, stored.id.Cluster, stored.err)
			return
		}
		stored.objects = objects
		log.Warningf("Cannot list the %s of cluster %s, so %d stored ones stand in, last confirmed %s ago",
			kind.Plural, stored.id.Cluster, len(objects), time.Since(stored.confirmed).Round(time.Second))
	})
	objects, _ := stored.objects.(map[kube.Key]T) // nil after an error
	return objects, stored.err
}
