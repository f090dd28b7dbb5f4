package wording

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNames(t *testing.T) {
	names := []string{"demo-01", "demo-02", "eu", "production-west"}
	for typed, want := range map[string][]string{
		"demo-1":          {"demo-01"},
		"DEMO-02":         {"demo-02"},
		"“demo-01”":       {"demo-01"},
		"demo_01":         {"demo-01"},
		"demo-03":         {"demo-01", "demo-02"},
		"production-wset": {"production-west"},
		"us":              nil,
		"staging":         nil,
	} {
		assert.Equal(t, want, Nearest(typed, names), typed)
	}
}
