package object

import (
	"io"
	"maps"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/coredns-activegroups/internal/kube"
)

// An object is stored in the shape that its API has, with only the fields that we use. So it
// is admitted again when it is read back, within the same limits as a cluster's.

// MaxStoredTextBytes bounds each text in the file that admission does not read.
const MaxStoredTextBytes = 1 << 10

// storedMetadata is the part of an object's metadata that is stored.
type storedMetadata struct {
	Namespace   string            `json:"namespace"`
	Name        string            `json:"name"`
	UID         string            `json:"uid,omitempty"`
	Created     time.Time         `json:"creationTimestamp,omitzero"`
	Deleted     string            `json:"deletionTimestamp,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// storedNotes is what admission made of fields that are not stored.
type storedNotes struct {
	// Refusal is why the object may take no part in a decision.
	Refusal          string `json:"refusal,omitempty"`
	EndpointsRefusal string `json:"endpointsRefusal,omitempty"`
	Failure          string `json:"failure,omitempty"`
	CannotConnect    bool   `json:"cannotConnect,omitzero"`
}

// storedHeader is what every line has.
type storedHeader struct {
	Metadata storedMetadata `json:"metadata"`
	Notes    storedNotes    `json:"notes,omitzero"`
}

func headerOf(key kube.Key, uid string) storedHeader {
	return storedHeader{Metadata: storedMetadata{Namespace: key.Namespace, Name: key.Name, UID: uid}}
}

// storedRule is a FailoverPolicy, a Drain or a FailoverLatch. No status is stored.
type storedRule[Spec any] struct {
	storedHeader
	Spec Spec `json:"spec"`
}

func ruleOf[Spec any](key kube.Key, refusal string, spec Spec) storedRule[Spec] {
	stored := storedRule[Spec]{storedHeader: headerOf(key, ""), Spec: spec}
	stored.Notes.Refusal = refusal
	return stored
}

// Load reads a line that Store has written.
func (k *Kind[T]) Load(line []byte, selection kube.Selection) (key kube.Key, object T, err error) {
	var header storedHeader
	if err := jsonv2.Unmarshal(line, &header); err != nil {
		return key, object, err
	}
	object, err = k.Decode(line)
	if err != nil {
		return key, object, err
	}
	if k.restore != nil {
		k.restore(object, header.Notes.bounded())
	}
	if k.Trim != nil {
		object = k.Trim(object, selection.Zones)
	}
	return kube.Key{Namespace: header.Metadata.Namespace, Name: header.Metadata.Name}, object, nil
}

func (n storedNotes) bounded() storedNotes {
	n.Refusal = bounded(n.Refusal)
	n.EndpointsRefusal = bounded(n.EndpointsRefusal)
	n.Failure = bounded(n.Failure)
	return n
}

func bounded(text string) string { return strings.Clone(text[:min(len(text), MaxStoredTextBytes)]) }

// withoutEmpty returns labels or annotations without those that have no value.
func withoutEmpty(values map[string]string) map[string]string {
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values
}

// AnyText lets text that is not UTF-8 be written, as the watches let it be read.
var AnyText = jsontext.AllowInvalidUTF8(true)

// WriteLine writes a value as one line of JSON.
func WriteLine[T any](out io.Writer, value T) error {
	// Given a value and not a pointer, the encoder would copy it once more.
	if err := jsonv2.MarshalWrite(out, &value, AnyText); err != nil {
		return err
	}
	_, err := io.WriteString(out, "\n")
	return err
}
