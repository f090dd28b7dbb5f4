package snapshot

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

func TestOnlyThePiecesWithAChangeAreMadeAgain(t *testing.T) {
	const drains = 3000
	encoded := 0
	counting := *object.Drains
	counting.Store = func(out io.Writer, key kube.Key, drain *object.Drain) error {
		encoded++
		return object.Drains.Store(out, key, drain)
	}
	w := &watch[*object.Drain]{kind: &counting, live: newObjectSet[*object.Drain](nil)}
	keyOf := func(i int) kube.Key { return kube.Key{Name: fmt.Sprintf("d%04d", i)} }
	for i := range drains {
		w.live.set(keyOf(i), &object.Drain{Group: "a", Reason: strings.Repeat("long ", i%500)})
	}
	// assertFileIsRight returns how many objects it took to write the file.
	assertFileIsRight := func() int {
		encoded = 0
		var file, want, got bytes.Buffer
		current := &snapshot{taken: time.Now(), marks: map[watchID]mark{{}: {watch: w}}, decided: new(summary)}
		require.NoError(t, writeArchive(&file, "a", current))
		for key, drain := range w.live.inOrder() {
			require.NoError(t, object.Drains.Store(&want, key, drain))
		}

		archive, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
		require.NoError(t, err)
		entry, err := archive.File[0].Open()
		require.NoError(t, err)
		_, err = got.ReadFrom(entry)
		require.NoError(t, err, "the reader compares the checksum")
		assert.Equal(t, want.String(), got.String())
		return encoded
	}

	assert.Equal(t, drains, assertFileIsRight())
	assert.Zero(t, assertFileIsRight())
	w.live.set(keyOf(1000), &object.Drain{Group: "b"})
	w.live.delete(keyOf(2000))
	w.live.set(kube.Key{Name: "a"}, &object.Drain{Group: "c"})
	assert.Less(t, assertFileIsRight(), drains/2)
	w.live = newObjectSet[*object.Drain](nil)
	assert.Zero(t, assertFileIsRight())
}
