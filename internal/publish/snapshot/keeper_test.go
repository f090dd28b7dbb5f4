package snapshot

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging/logtest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

const mostBehind = 10 * time.Second

var selection = kube.Selection{Zones: []string{"example.com."}}

// process is a keeper with watches on one cluster.
type process struct {
	*Keeper
	stop context.CancelFunc
	// storedRecords counts the records that have stood in.
	storedRecords atomic.Int64
}

func start(ctx context.Context, place Place, cluster *objecttest.Cluster) *process {
	ctx, stop := context.WithCancel(ctx)
	p := &process{Keeper: Open(ctx, place), stop: stop}
	results := result.NewFeed()
	results.Publish(&result.Result{Decisions: results.Latest().Decisions, Ready: true}, result.Changes{})
	p.Follow(ctx, results)

	connect := p.Connector(objecttest.Clusters{"": cluster}.Connect, policy.Config{LocalCluster: place.LocalCluster})
	local := connect(ctx, kube.Credentials{})
	object.Secrets.Watch(ctx, local, selection, func(kube.Update[*object.Secret]) {})
	object.Records.Watch(ctx, local, selection, func(update kube.Update[*object.Record]) {
		if update.Health.Stored {
			p.storedRecords.Add(int64(len(update.Changes)))
		}
	})
	return p
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (p *process) stopAfter(d time.Duration) {
	pass(d)
	p.stop()
	synctest.Wait()
}

func clusterWith(hosts int) *objecttest.Cluster {
	cluster := objecttest.NewClusters("a")["a"]
	for i := range hosts {
		record := objecttest.Record("a", fmt.Sprintf("host-%d.example.com.", i), "192.0.2.1")
		cluster.Records.Set(record.Key, record)
	}
	return cluster
}

func lostCluster() *objecttest.Cluster {
	cluster := objecttest.NewCluster()
	cluster.Fail("refused")
	return cluster
}

// placeWithFile returns a place at which one record is stored.
func placeWithFile(t *testing.T) Place {
	place := Place{Directory: filepath.Join(t.TempDir(), "state"), LocalCluster: "a"}
	start(t.Context(), place, clusterWith(1)).stopAfter(mostBehind)
	return place
}

// restored returns how many records a start without the API gets.
func restored(t *testing.T, place Place) int {
	p := start(t.Context(), place, lostCluster())
	p.stopAfter(0)
	return int(p.storedRecords.Load())
}

func fileBytes(t *testing.T, place Place) []byte {
	data, err := os.ReadFile(place.path())
	require.NoError(t, err)
	return data
}

func entries(t *testing.T, place Place) map[string]string {
	archive, _, err := openArchive(place.path())
	require.NoError(t, err)
	texts := map[string]string{}
	for _, file := range archive.File {
		entry, err := file.Open()
		require.NoError(t, err)
		text, err := io.ReadAll(entry)
		require.NoError(t, err)
		texts[file.Name] = string(text)
	}
	return texts
}

// edited returns the file with a text replaced in its entries, which are left uncompressed.
func edited(t *testing.T, place Place, old, replacement string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, text := range entries(t, place) {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		require.NoError(t, err)
		_, err = io.WriteString(entry, strings.Replace(text, old, replacement, 1))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return data.Bytes()
}

func TestAChangeIsStoredInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		place, cluster := placeWithFile(t), clusterWith(3)
		p := start(t.Context(), place, cluster)
		pass(time.Minute)
		cluster.Records.Set(kube.Key{Name: "host-0.example.com."}, nil)
		p.stopAfter(mostBehind)
		assert.Equal(t, 2, restored(t, place))
	})
}

func TestAFileWithNoChangeIsOnlyTouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		place := Place{Directory: t.TempDir(), LocalCluster: "a"}
		p := start(t.Context(), place, clusterWith(1))
		pass(mostBehind)
		first := fileBytes(t, place)
		pass(rewriteInterval - mostBehind)
		assert.Equal(t, first, fileBytes(t, place))
		age, _ := p.Age()
		assert.Less(t, age, mostBehind)

		p.stopAfter(0)
		pass(MaxAge - mostBehind)
		assert.Equal(t, 1, restored(t, place), "the day runs from the last confirmation")
		pass(2 * mostBehind)
		assert.Zero(t, restored(t, place))
	})
}

func TestStateThatIsNotConfirmedGrowsOld(t *testing.T) {
	for name, run := range map[string]func(*testing.T, Place) *process{
		"in use": func(t *testing.T, place Place) *process { return start(t.Context(), place, lostCluster()) },
		"the API is lost later": func(t *testing.T, place Place) *process {
			cluster := clusterWith(1)
			p := start(t.Context(), place, cluster)
			cluster.Fail("refused")
			return p
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				place := placeWithFile(t)
				p := run(t, place)
				p.stopAfter(time.Minute)
				age, _ := p.Age()
				assert.GreaterOrEqual(t, age, time.Minute)
				pass(MaxAge - time.Minute - mostBehind)
				assert.Equal(t, 1, restored(t, place))
				pass(2 * mostBehind)
				assert.Zero(t, restored(t, place))
			})
		})
	}
}

func TestACopyOfAnOldFileIsStillOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		place := placeWithFile(t)
		pass(2 * MaxAge)
		require.NoError(t, os.Chtimes(place.path(), time.Now(), time.Now()))
		logged := logtest.Capture(t)
		assert.Zero(t, restored(t, place))
		assert.Contains(t, logged.String(), "the limit is a day")
	})
}

func TestABadFileIsAWarningAndIsReplaced(t *testing.T) {
	replacing := func(old, replacement string) func(*testing.T, Place) []byte {
		return func(t *testing.T, place Place) []byte { return edited(t, place, old, replacement) }
	}
	for warning, spoil := range map[string]func(*testing.T, Place) []byte{
		"it is torn":               func(t *testing.T, place Place) []byte { return fileBytes(t, place)[:200] },
		"is no state file":         func(*testing.T, Place) []byte { return []byte("something else") },
		"its format version is 2":  replacing(`"version":1`, `"version":2`),
		"it has no format version": replacing(`"version":1,`, ``),
		`written in cluster "b"`:   replacing(`"cluster":"a","written"`, `"cluster":"b","written"`),
		"it has no readable entry": replacing(`"entry":"0-`, `"entry":"../`),
		"line 1":                   replacing(`"spec":{`, `"spec":[`),
		"token too long":           replacing(`"spec":`, strings.Repeat(" ", maxLineBytes)+`"spec":`),
		"checksum error": func(t *testing.T, place Place) []byte {
			return bytes.Replace(edited(t, place, "", ""), []byte("192.0.2.1"), []byte("192.0.2.9"), 1)
		},
	} {
		t.Run(warning, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				place := placeWithFile(t)
				require.NoError(t, os.WriteFile(place.path(), spoil(t, place), 0o600))
				logged := logtest.Capture(t)
				assert.Zero(t, restored(t, place))
				assert.Regexp(t, `WARNING.*not used: .*`+warning, logged.String())

				start(t.Context(), place, clusterWith(2)).stopAfter(mostBehind)
				assert.Equal(t, 2, restored(t, place))
			})
		})
	}
}

func TestADirectoryThatCannotBeWrittenIsOneWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		place := Place{Directory: filepath.Join(t.TempDir(), "state"), LocalCluster: "a"}
		require.NoError(t, os.WriteFile(place.Directory, nil, 0o600))
		logged := logtest.Capture(t)
		p := start(t.Context(), place, clusterWith(1))
		pass(time.Minute)
		assert.Equal(t, 1, strings.Count(logged.String(), "Cannot store the state"))

		require.NoError(t, os.Remove(place.Directory))
		p.stopAfter(mostBehind)
		assert.Equal(t, 1, restored(t, place))
	})
}

func TestOfASecretOnlyTheNameIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		place, cluster := placeWithFile(t), clusterWith(1)
		cluster.Secrets.Set(kube.Key{Namespace: "dns", Name: "b"}, &object.Secret{Kubeconfig: []byte("token: s3cr3t")})
		start(t.Context(), place, cluster).stopAfter(mostBehind)
		assert.JSONEq(t, `{"metadata":{"namespace":"dns","name":"b"}}`, entries(t, place)["1-secrets.jsonl"])
	})
}

// The file in testdata was written by the first version of the format. Every later reader has to open it.
func TestVersionOneIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pass(time.Hour) // it was written by synctest's clock
		assert.Equal(t, 1, restored(t, Place{Directory: "testdata", LocalCluster: "a"}))
	})
}
