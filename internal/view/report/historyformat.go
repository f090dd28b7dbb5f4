package report

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/coredns-activegroups/internal/kube"
)

const (
	// HistoryConfigMapName is that of the ConfigMap, in the name servers' namespace, that holds their cluster's history.
	HistoryConfigMapName = "activegroups-history"
	historyKey           = "history.json.gz"
	historyVersion       = 1
	// MaxHistoryBytes is well under the 1 MiB that a ConfigMap may hold.
	MaxHistoryBytes = 512 << 10
	// maxJSONBytes leaves room for JSON's escapes, which take up to six bytes for one.
	maxJSONBytes = 8 * maxTextBytes
)

// ErrNewerHistory is a history that a later release has written.
var ErrNewerHistory = errors.New("the stored history has a newer format")

type storedHistory struct {
	Version     int     `json:"version"`
	Transitions History `json:"transitions"`
}

// EncodeHistory returns the stored form of a history, and the entries that fit in it.
func EncodeHistory(entries History) (data []byte, kept History, err error) {
	kept = entries.Trimmed()
	for {
		data, err = compress(storedHistory{Version: historyVersion, Transitions: kept})
		if err != nil || len(data) <= MaxHistoryBytes {
			return data, kept, err
		}
		// Dropping a tenth at a time bounds how often it is compressed.
		target := kept.textBytes() * 9 / 10
		for kept.textBytes() > target {
			kept = kept.withoutALargeEntry()
		}
	}
}

func compress(d storedHistory) ([]byte, error) {
	var data bytes.Buffer
	writer := gzip.NewWriter(&data)
	err := errors.Join(json.NewEncoder(writer).Encode(d), writer.Close())
	return data.Bytes(), err
}

// DecodeHistory reads what EncodeHistory wrote. No data is an empty history.
func DecodeHistory(data []byte) (History, error) {
	if len(data) == 0 {
		return nil, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the stored history is not gzip: %w", err)
	}
	var stored struct {
		Version     int             `json:"version"`
		Transitions json.RawMessage `json:"transitions"`
	}
	if err := json.NewDecoder(io.LimitReader(reader, maxJSONBytes)).Decode(&stored); err != nil {
		return nil, fmt.Errorf("the stored history is not JSON of at most %d MiB: %w", maxJSONBytes>>20, err)
	}
	if stored.Version > historyVersion {
		return nil, fmt.Errorf("%w: version %d", ErrNewerHistory, stored.Version)
	}
	entries, err := decodeEntries(stored.Transitions)
	if err != nil {
		return nil, fmt.Errorf("the stored history is damaged: %w", err)
	}
	return entries, nil
}

// decodeEntries reads one entry at a time, so that it can stop at the first that is too many.
func decodeEntries(list []byte) (History, error) {
	decoder := json.NewDecoder(bytes.NewReader(list))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	var entries History
	for decoder.More() {
		if len(entries) == MaxHistoryEntries {
			return nil, fmt.Errorf("it has more than %d entries", MaxHistoryEntries)
		}
		var entry Transition
		if err := decoder.Decode(&entry); err != nil {
			return nil, err
		}
		if len(entry.HostTimes) != len(entry.Hosts) || !slices.IsSorted(entry.Hosts) {
			entry.HostTimes = nil
		}
		slices.Sort(entry.Hosts)
		entries = append(entries, entry)
	}
	slices.SortStableFunc(entries, func(a, b Transition) int { return a.Time.Compare(b.Time) })
	return entries, nil
}

// HistoryConfigMap has the fields of the history's ConfigMap that are used. It is also the merge patch that writes them.
type HistoryConfigMap struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	BinaryData map[string][]byte `json:"binaryData"`
}

func historyPath(namespace string) string {
	return "/api/v1/namespaces/" + namespace + "/configmaps/" + HistoryConfigMapName
}

// GetHistoryConfigMap reads a cluster's ConfigMap.
func GetHistoryConfigMap(ctx context.Context, api kube.API, namespace string) (HistoryConfigMap, error) {
	return kube.Get[HistoryConfigMap](ctx, api, historyPath(namespace))
}

// Entries returns the history that the ConfigMap holds.
func (c HistoryConfigMap) Entries() (History, error) { return DecodeHistory(c.BinaryData[historyKey]) }

// Replace stores a history, and returns the entries that fit. The API server
// refuses with a conflict if the ConfigMap has changed since it was read.
func (c HistoryConfigMap) Replace(ctx context.Context, api kube.API, namespace string, entries History) (History, error) {
	data, kept, err := EncodeHistory(entries)
	if err != nil {
		return nil, err
	}
	c.BinaryData = map[string][]byte{historyKey: data}
	return kept, kube.Patch(ctx, api, historyPath(namespace), c)
}
