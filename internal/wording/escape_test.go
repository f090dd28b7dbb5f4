package wording

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"":                    "",
		"Zürich 東京 100%":      "Zürich 東京 100%",
		`"quoted\n"`:          `"quoted\n"`,
		"a\r\n[ERROR] b\tc":   `a\r\n[ERROR] b\tc`,
		"\x1b[2J\x00\x7f":     `\x1b[2J\x00\x7f`,
		"\u009b\u2028\u0085":  `\u009b\u2028\u0085`,
		"a\u202eb\u2066c":     `a\u202eb\u2066c`,
		"é\xff\xc3 \ufffd it": "é\\xff\\xc3 \ufffd it",
	} {
		assert.Equal(t, want, Escape(text))
	}
}

func FuzzText(f *testing.F) {
	f.Add("a\n\x1b\u202e\xff\\")
	f.Fuzz(func(t *testing.T, text string) {
		escaped := Escape(text)
		assert.True(t, utf8.ValidString(escaped))
		assert.False(t, strings.ContainsFunc(escaped, unicode.IsControl))
		assert.LessOrEqual(t, len(escaped), 4*len(text))
		assert.Equal(t, escaped, Escape(escaped), "escaping twice changes nothing more")
	})
}
