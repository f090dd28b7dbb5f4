package history

import (
	"context"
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

	"example.com/coredns-activegroups/internal/publish/write"
	"example.com/coredns-activegroups/internal/view/report"
)

const (
	fileVersion = 1
	// maxFileBytes holds two full histories in base64.
	maxFileBytes = 4 * report.MaxHistoryBytes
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
	c := contents{progress: report.MergeProgress{Start: time.Now()}}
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
		c.progress.Start = unsent[0].Time.Add(-report.MergeTolerance)
	}
	return c
}

func decodeFile(path string) (stored, unsent report.History, err error) {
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
	stored, storedErr := report.DecodeHistory(f.Stored)
	unsent, unsentErr := report.DecodeHistory(f.Unsent)
	return stored, unsent, errors.Join(storedErr, unsentErr)
}

func (s *Store) writeFile(context.Context) (write.Turn, error) {
	if s.config.StateDirectory == "" {
		return write.Turn{}, nil
	}
	content, err := encodeFile(s.snapshot())
	if err != nil {
		return write.Turn{}, err
	}
	return write.Turn{}, write.File(s.filePath(), func(out *os.File) error { return json.NewEncoder(out).Encode(content) })
}

func encodeFile(c contents) (file, error) {
	stored, _, storedErr := report.EncodeHistory(c.stored)
	unsent, _, unsentErr := report.EncodeHistory(slices.Concat(c.sending, c.unsent))
	return file{Version: fileVersion, Stored: stored, Unsent: unsent}, errors.Join(storedErr, unsentErr)
}
