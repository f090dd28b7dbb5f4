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

func TestASlipResemblesItsNameAndTheNextOfASeriesDoesNot(t *testing.T) {
	for _, typed := range []string{"demo-1", "demo01", "Demo_001", "dmeo-01", "dem-01", "demoo-01", "deno-01"} {
		assert.True(t, Resembles(typed, "demo-01"), typed)
	}
	for typed, name := range map[string]string{"demo-03": "demo-01", "demo-10": "demo-01", "site-b": "site-a", "us-west": "us-east", "dcb": "dca"} {
		assert.False(t, Resembles(typed, name), typed)
	}
}
