package object

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/coredns-activegroups/api/v1alpha1"
)

// decodeSpec reads the spec of one of this project's kinds. A watch would leave a field of the wrong type
// unset, and here that is not harmless: a Drain whose hosts are unset drains them all.
func decodeSpec[T any](data json.RawMessage) (T, error) {
	var spec T
	if len(data) == 0 {
		return spec, errors.New("it has no spec")
	}
	err := json.Unmarshal(data, &spec)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return spec, fmt.Errorf("%s cannot be this %s", strings.TrimSuffix("spec."+wrong.Field, "."), wrong.Value)
	}
	return spec, inField("spec", err)
}

// inField names the field that an error is about. err may be nil.
func inField(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", field, err)
}

// readGroups returns a sorted set, or nil for an empty list.
func readGroups(names []string, limit int) ([]string, error) {
	if err := checkCount("groups", len(names), limit); err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := CheckGroup(name); err != nil {
			return nil, err
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// ownPrefix is where the API keeps this project's kinds.
const ownPrefix = "/apis/" + OwnGroupVersion

// OwnGroupVersion is the API group and version of this project's kinds.
const OwnGroupVersion = v1alpha1.APIVersion

// RuleKind is one of those kinds, as a name server names it when it says which it reads.
type RuleKind string

// The kinds.
const (
	DrainsKind   RuleKind = "drains"
	LatchesKind  RuleKind = "latches"
	PoliciesKind RuleKind = "policies"
)
