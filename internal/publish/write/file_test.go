package write

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/renameio/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fillWith(text string, failure error) func(*os.File) error {
	return func(file *os.File) error {
		_, err := file.WriteString(text)
		return errors.Join(err, failure)
	}
}

func TestAWriteThatFailsLeavesTheOldFileAndNothingElse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "state")
	require.NoError(t, File(path, fillWith("old", nil)))
	diskFull := errors.New("no space left on device")
	require.ErrorIs(t, File(path, fillWith("ne", diskFull)), diskFull)

	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "old", string(content))
	files, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, files, 1)
	info, err := files[0].Info()
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestWhatAKilledProcessLeftIsRemovedButNotAWriteThatRuns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	begunAgo := func(age time.Duration) string {
		pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
		require.NoError(t, err)
		require.NoError(t, pending.Close())
		require.NoError(t, os.Chtimes(pending.Name(), time.Time{}, time.Now().Add(-age)))
		return pending.Name()
	}
	abandoned, running := begunAgo(2*abandonedAfter), begunAgo(0)
	require.NoError(t, File(path, fillWith("new", nil)))
	assert.NoFileExists(t, abandoned)
	assert.FileExists(t, running)
}
