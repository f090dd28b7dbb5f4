package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASlipStillStartsAndIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		"peers demo-01=A,demo-02=B":       "did you mean `peers demo-01=A demo-02=B`?",
		"peers demo-02=/a:x;demo-03=/b:y": "did you mean `peers demo-02=/a:x demo-03=/b:y`?",
		"peers demo-02=A, demo-03=B":      `"demo-02=A," ends in a character`,
		"peers Demo-01=A":                 "did you mean demo-01?",
		"kubeconfig “/etc/config”":        "typographic quote",
		"peers demo-01=A demo-02=B":       "",
	} {
		parsed, err := parseText("activegroups {\ncluster demo-01\n" + line + "\n}")
		require.NoError(t, err, line)
		if want == "" {
			assert.Empty(t, parsed.Warnings, line)
		} else if assert.Len(t, parsed.Warnings, 1, line) {
			assert.Contains(t, parsed.Warnings[0], want)
		}
	}
}
