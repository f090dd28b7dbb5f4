package kube

import (
	"encoding/json"
	"errors"
	"io"

	// Go 1.27's encoding/json/v2. It is twice as fast, and decoding is most of a start.
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient skips checks that cost time, and would let one odd object end a watch.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// values reads JSON values from a stream.
type values struct{ *jsontext.Decoder }

func newValues(stream io.Reader) values { return values{jsontext.NewDecoder(stream, lenient)} }

func (v values) decode(into any) error {
	value, err := v.ReadValue()
	if err != nil {
		return err
	}
	return unmarshal(value, into)
}

// unmarshal lets a field of the wrong type read as unset. Only the older decoder goes on after one.
func unmarshal(data []byte, into any) error {
	if jsonv2.Unmarshal(data, into, lenient) == nil {
		return nil
	}
	err := json.Unmarshal(data, into)
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil
	}
	return err
}
