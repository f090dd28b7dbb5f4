package config

import (
	"strings"
	"testing"
	"time"

	"github.com/coredns/caddy/caddyfile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type settings struct {
	ttl   uint32
	wait  time.Duration
	nudge bool
}

func parse(text string) (settings, error) {
	var s settings
	stanzas, err := ReadStanzas(new(caddyfile.NewDispenser("Corefile", strings.NewReader(text))))
	if err != nil {
		return s, err
	}
	err = stanzas[0].Apply(map[string]Option{"ttl": Seconds(&s.ttl, 1), "wait": Duration(&s.wait), "nudge": OnOff(&s.nudge)})
	return s, err
}

func TestOptionsAreSet(t *testing.T) {
	for text, want := range map[string]settings{
		"demo":                                {},
		"demo { ttl 5 }":                      {ttl: 5},
		"demo {\nttl 5\nwait 2s\nnudge on\n}": {ttl: 5, wait: 2 * time.Second, nudge: true},
	} {
		got, err := parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"demo {\nttl 5":           "Corefile:1: demo: the block has no closing brace",
		"demo {\nttl {\n}":        "Corefile:2: ttl: takes no block",
		"demo {\ntll 5\n}":        "Corefile:2: tll: unknown option; expected one of nudge, ttl, wait",
		"demo {\nttl 5\nttl 6\n}": "Corefile:3: ttl: already set on line 2",
		"demo { ttl }":            "wrong number of arguments (0); expected `ttl SECONDS`",
		"demo { ttl 0 }":          "from 1 to 2147483647",
		"demo { ttl <n> }":        "still holds a placeholder",
		`demo { ttl "" }`:         "argument 1 is empty",
		"demo { wait -1s }":       "not a duration of zero or more",
		"demo { nudge yes }":      "expected `nudge on|off`",
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestNamespacesAreSortedAndChecked(t *testing.T) {
	got, err := Namespaces("b, a,", "b")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, got)
	_, err = Namespaces("Apps")
	assert.ErrorContains(t, err, `"Apps" is not a namespace name`)
}
