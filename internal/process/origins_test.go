package process

import (
	"strings"
	"testing"

	"github.com/coredns/caddy/caddyfile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/config"
)

func zonesOf(t *testing.T, text string) ([]string, error) {
	t.Helper()
	stanzas, err := config.ReadStanzas(new(caddyfile.NewDispenser("Testfile", strings.NewReader(text))))
	require.NoError(t, err)
	return ZonesOf(stanzas[0], []string{"k.example.com.:53"})
}

func TestZones(t *testing.T) {
	for text, want := range map[string][]string{
		"activegroups":                                {"k.example.com."},
		"activegroups K.EXAMPLE.com.":                 {"k.example.com."},
		"activegroups .":                              {"."},
		"activegroups b.example a.example b.example.": {"a.example.", "b.example."},
	} {
		zones, err := zonesOf(t, text)
		require.NoError(t, err)
		assert.Equal(t, want, zones, text)
	}
}

func TestWhatIsNoZoneIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"activegroups cluster=a {\ncluster a\n}": `Testfile:1: activegroups: "cluster=a" is not a zone`,
		"activegroups <zone>":                    `Testfile:1: activegroups: "<zone>" still holds a placeholder`,
	} {
		_, err := zonesOf(t, text)
		assert.ErrorContains(t, err, want)
	}
}
