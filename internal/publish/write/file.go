package write

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

// abandonedAfter tells what a killed process left from a write that still runs, as one may across a reload.
const abandonedAfter = time.Minute

// File replaces a file in one step with what fill writes, so that a crash or a full disk leaves the old one whole.
// It makes the directory if need be. Only the server's user can read either.
func File(path string, fill func(*os.File) error) error {
	directory := filepath.Dir(path)
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	removeAbandoned(directory, "."+filepath.Base(path))
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(directory), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // a later write removes what is left
	if err := fill(pending.File); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// removeAbandoned removes the pending files of earlier writes. A failure here shows in the write that follows.
func removeAbandoned(directory, prefix string) {
	entries, _ := os.ReadDir(directory)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(directory, entry.Name()))
		}
	}
}
