package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"sigs.k8s.io/yaml"

	"example.com/coredns-activegroups/internal/kubectl/roles"
	"example.com/coredns-activegroups/internal/wording"
)

// result is what a command found or did. Its fields are the JSON.
type result interface{ printText(*textWriter) }

func (a *app) print(r result) error {
	if a.output == "" {
		t := &textWriter{tabwriter.NewWriter(a.out, 0, 0, 3, ' ', 0)}
		r.printText(t)
		return t.table.Flush()
	}
	data, err := encode(r, a.output)
	if err != nil {
		return err
	}
	_, err = a.out.Write(data)
	return err
}

// encode returns a result as "json" or "yaml".
func encode(r result, format string) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	// Otherwise the "&&" in a TXT would be escaped.
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(r); err != nil {
		return nil, err
	}
	if format == "yaml" {
		return yaml.JSONToYAML(encoded.Bytes())
	}
	return encoded.Bytes(), nil
}

// note prints a remark that is not part of the result.
func (a *app) note(text string) { fmt.Fprintln(a.errOut, "note:", printable(text)) }

// textWriter writes lines and table rows.
type textWriter struct{ table *tabwriter.Writer }

func (t *textWriter) line(format string, args ...any) { t.row(fmt.Sprintf(format, args...)) }

func (t *textWriter) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	_, _ = io.WriteString(t.table, strings.Join(cells, "\t")+"\n") // Flush reports it
}

// printable escapes control characters, so that text from a cluster cannot send commands to the terminal.
func printable(s string) string { return wording.Escape(s) }

// labelled starts a failure with its kind, because a missing permission calls for another remedy than an outage.
func labelled(failure string) string {
	if roles.IsRefusal(failure) {
		return "Forbidden: " + failure
	}
	return "Unreachable: " + failure
}

func commaList(words []string) string {
	if len(words) == 0 {
		return "-"
	}
	return strings.Join(words, ",")
}
