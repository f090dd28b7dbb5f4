package historystore

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/publish/history"
)

const (
	fileVersion = 1
	// maxFileBytes holds two full histories in base64.
	maxFileBytes = 4 * history.MaxStoredBytes
)

// file is the history in the `state` directory. Both lists are in the form that the ConfigMap has.
type file struct {
	Version int    `json:"version"`
	Stored  []byte `json:"stored"`
	Unsent  []byte `json:"unsent"`
}

func (s *Store) filePath() string {
	return filepath.Join(s.config.StateDirectory, url.PathEscape(s.config.LocalCluster)+".history.json")
}

// readFile returns what a process starts with. Trouble with the file is a warning.
func (s *Store) readFile() contents {
	c := contents{progress: history.Progress{Start: time.Now()}}
	if s.config.StateDirectory == "" {
		return c
	}
	stored, unsent, err := decodeFile(s.filePath())
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			log.Warningf("The history in %s is not used: %v", s.filePath(), err)
		}
		return c
	}
	c.stored = stored
	c.sending = unsent
	if len(unsent) > 0 {
		// Another replica may have stored these in the meantime.
		c.progress.Start = unsent[0].Time.Add(-history.Tolerance)
	}
	return c
}

func decodeFile(path string) (stored, unsent history.Entries, err error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer opened.Close()
	var f file
	if err := json.NewDecoder(io.LimitReader(opened, maxFileBytes)).Decode(&f); err != nil {
		return nil, nil, err
	}
	if f.Version != fileVersion {
		return nil, nil, fmt.Errorf("it has version %d, and this server reads %d", f.Version, fileVersion)
	}
	stored, storedErr := history.Decode(f.Stored)
	unsent, unsentErr := history.Decode(f.Unsent)
	return stored, unsent, errors.Join(storedErr, unsentErr)
}

// writeFile replaces the file in one step, so that a crash or a full disk leaves the old one whole.
func (s *Store) writeFile() error {
	if s.config.StateDirectory == "" {
		return nil
	}
	data, err := encodeFile(s.snapshot())
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.config.StateDirectory, 0o700); err != nil {
		return err
	}
	partial, err := os.CreateTemp(s.config.StateDirectory, filepath.Base(s.filePath())+".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = partial.Write(data)
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), s.filePath())
}

func encodeFile(c contents) ([]byte, error) {
	stored, _, storedErr := history.Encode(c.stored)
	unsent, _, unsentErr := history.Encode(slices.Concat(c.sending, c.unsent))
	if err := errors.Join(storedErr, unsentErr); err != nil {
		return nil, err
	}
	return json.Marshal(file{Version: fileVersion, Stored: stored, Unsent: unsent})
}
