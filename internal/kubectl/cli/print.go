package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"sigs.k8s.io/yaml"
)

// result is what a command found or did. Its fields are the JSON.
type result interface{ printText(*text) }

func (a *app) print(r result) error {
	if a.output == "" {
		t := &text{tabwriter.NewWriter(a.out, 0, 0, 3, ' ', 0)}
		r.printText(t)
		return t.table.Flush()
	}
	encoded := new(strings.Builder)
	encoder := json.NewEncoder(encoded)
	// The TXT's "&&" should read as it is.
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(r)
	data := []byte(encoded.String())
	if a.output == "yaml" && err == nil {
		data, err = yaml.JSONToYAML(data)
	}
	if err == nil {
		_, err = a.out.Write(data)
	}
	return err
}

// text writes lines and table rows.
type text struct{ table *tabwriter.Writer }

func (t *text) line(format string, args ...any) { t.row(fmt.Sprintf(format, args...)) }

func (t *text) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	_, _ = io.WriteString(t.table, strings.Join(cells, "\t")+"\n") // Flush reports it
}

// printable keeps text from clusters from driving the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, s)
}

func list(words []string) string {
	if len(words) == 0 {
		return "-"
	}
	return strings.Join(words, ",")
}
