package history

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
	"example.com/coredns-activegroups/internal/view/report"
)

const (
	// ConfigMapName is that of the ConfigMap, in the name servers' namespace, that holds their cluster's history.
	ConfigMapName = "activegroups-history"
	dataKey       = "history.json.gz"
	formatVersion = 1
	// MaxStoredBytes is well under the 1 MiB that a ConfigMap may hold.
	MaxStoredBytes = 512 << 10
	// maxJSONBytes leaves room for JSON's escapes, which take up to six bytes for one.
	maxJSONBytes = 8 * maxTextBytes
)

// ErrNewerFormat is a history that a later release has written.
var ErrNewerFormat = errors.New("the stored history has a newer format")

type document struct {
	Version     int     `json:"version"`
	Transitions Entries `json:"transitions"`
}

// Encode returns the stored form of a history, and the entries that fit in it.
func Encode(entries Entries) (data []byte, kept Entries, err error) {
	kept = entries.Trimmed()
	for {
		data, err = compress(document{Version: formatVersion, Transitions: kept})
		if err != nil || len(data) <= MaxStoredBytes {
			return data, kept, err
		}
		// Dropping a tenth at a time bounds how often it is compressed.
		target := kept.textBytes() * 9 / 10
		for kept.textBytes() > target {
			kept = kept.withoutALargeEntry()
		}
	}
}

func compress(d document) ([]byte, error) {
	var data bytes.Buffer
	writer := gzip.NewWriter(&data)
	err := errors.Join(json.NewEncoder(writer).Encode(d), writer.Close())
	return data.Bytes(), err
}

// Decode reads what Encode wrote. No data is an empty history.
func Decode(data []byte) (Entries, error) {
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
	if stored.Version > formatVersion {
		return nil, fmt.Errorf("%w: version %d", ErrNewerFormat, stored.Version)
	}
	entries, err := decodeEntries(stored.Transitions)
	if err != nil {
		return nil, fmt.Errorf("the stored history is damaged: %w", err)
	}
	return entries, nil
}

// decodeEntries reads one entry at a time, so that it can stop at the first that is too many.
func decodeEntries(list []byte) (Entries, error) {
	decoder := json.NewDecoder(bytes.NewReader(list))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	var entries Entries
	for decoder.More() {
		if len(entries) == MaxEntries {
			return nil, fmt.Errorf("it has more than %d entries", MaxEntries)
		}
		var entry report.Transition
		if err := decoder.Decode(&entry); err != nil {
			return nil, err
		}
		slices.Sort(entry.Hosts)
		entries = append(entries, entry)
	}
	slices.SortStableFunc(entries, func(a, b report.Transition) int { return a.Time.Compare(b.Time) })
	return entries, nil
}

// ConfigMap has the fields of the history's ConfigMap that are used. It is also the merge patch that writes them.
type ConfigMap struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	BinaryData map[string][]byte `json:"binaryData"`
}

func configMapPath(namespace string) string {
	return "/api/v1/namespaces/" + namespace + "/configmaps/" + ConfigMapName
}

// GetConfigMap reads a cluster's ConfigMap.
func GetConfigMap(ctx context.Context, api kube.API, namespace string) (ConfigMap, error) {
	return kube.Get[ConfigMap](ctx, api, configMapPath(namespace))
}

// Entries returns the history that the ConfigMap holds.
func (c ConfigMap) Entries() (Entries, error) { return Decode(c.BinaryData[dataKey]) }

// Replace stores a history, and returns the entries that fit. The API server
// refuses with a conflict if the ConfigMap has changed since it was read.
func (c ConfigMap) Replace(ctx context.Context, api kube.API, namespace string, entries Entries) (Entries, error) {
	data, kept, err := Encode(entries)
	if err != nil {
		return nil, err
	}
	c.BinaryData = map[string][]byte{dataKey: data}
	return kept, kube.Patch(ctx, api, configMapPath(namespace), c)
}
