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

// valueReader reads JSON values from a stream.
type valueReader struct{ *jsontext.Decoder }

func newValueReader(stream io.Reader) valueReader {
	return valueReader{jsontext.NewDecoder(stream, lenient)}
}

func (v valueReader) decode(into any) error {
	value, err := v.ReadValue()
	if err != nil {
		return err
	}
	return unmarshal(value, into)
}

// unmarshal leaves a field of the wrong type unset. The fast decoder stops at such
// a field, so the object is then decoded again with encoding/json, which goes on.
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
