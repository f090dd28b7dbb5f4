package object

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMisplacedSettingIsNamed(t *testing.T) {
	for metadata, want := range map[string]string{
		`"annotations":{"activegroups/Drain":"a"}`:                                                      "did you mean activegroups/drain?",
		`"annotations":{"activegroup/priority":"a"}`:                                                    "did you mean activegroups/priority?",
		`"annotations":{"activegroups/prioirty":"a"}`:                                                   "did you mean activegroups/priority?",
		`"annotations":{"activegroups.internal/drain":"a"}`:                                             "did you mean activegroups/drain?",
		`"labels":{"activegroups/drain":"a"}`:                                                           "it is a label",
		`"annotations":{"activity":"a","example.com/drain":""}`:                                         "",
		`"labels":{"kuadrant.io/authoritative-record":"true"},"annotations":{"activegroups/drain":"a"}`: "did you mean the source record?",
	} {
		record, err := Records.Decode([]byte(`{"metadata":{` + metadata + `},"spec":{"rootHost":"a.example.com"}}`))
		require.NoError(t, err)
		assert.Empty(t, record.Drain, metadata)
		if want == "" {
			assert.Empty(t, record.Refusals.Annotations, metadata)
		} else if assert.Len(t, record.Refusals.Annotations, 1, metadata) {
			assert.Contains(t, record.Refusals.Annotations[0].Why, want)
		}
	}
}
