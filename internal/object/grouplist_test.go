package object

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParsePriority(t *testing.T) {
	tiers, err := ParsePriority(" b,a\tc ")
	require.NoError(t, err)
	assert.Equal(t, []Tier{{"a", "b"}, {"c"}}, tiers)

	for text, want := range map[string]string{"a, b": "stray comma", "a b,a": "in two tiers", "a=b": "holds '='"} {
		_, err := ParsePriority(text)
		assert.ErrorContains(t, err, want)
	}
}

// Whatever is accepted can be written out and read back, and can be carried by the TXT.
func FuzzParsePriority(f *testing.F) {
	f.Add("demo-01 demo-02,demo-03")
	f.Add("a,,b\u00a0c")
	f.Add("a&&b")
	f.Fuzz(func(t *testing.T, text string) {
		tiers, err := ParsePriority(text)
		if err != nil {
			assert.Nil(t, tiers)
			return
		}
		var written []string
		for i, tier := range tiers {
			written = append(written, strings.Join(tier, ","))
			assert.Equal(t, tier, Tier(strings.Split(strings.Join(tier, "&&"), "&&")))
			for _, group := range tier {
				assert.NotContains(t, slices.Concat(tiers[:i]...), group)
			}
		}
		again, err := ParsePriority(strings.Join(written, " "))
		require.NoError(t, err)
		assert.Equal(t, tiers, again)
	})
}
