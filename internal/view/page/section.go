package page

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"example.com/coredns-activegroups/internal/view/report"
)

// Section is what another plugin adds to the page and to the JSON.
type Section struct {
	// JSONKey names a list in the JSON, and JSON is this section's entry in it.
	JSONKey string
	JSON    json.RawMessage

	// The rest is shown on the page, in this order.
	Title    string
	Summary  string
	Warnings []string
	Columns  []string
	Rows     []Row
	Notes    []string
}

// Row is one row of a section's table.
type Row []Cell

// Cell is one cell of a section's table. Any of its parts may be empty.
type Cell struct {
	Bold, Text string
	// Detail is shown in smaller print below.
	Detail string
}

// marshalWithSections returns a report's fields, and then the sections' lists.
func marshalWithSections(r report.Report, sections []Section) ([]byte, error) {
	text, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	lists := map[string][]json.RawMessage{}
	for _, section := range sections {
		lists[section.JSONKey] = append(lists[section.JSONKey], section.JSON)
	}
	withoutClosingBrace := text[:len(text)-1]
	text = withoutClosingBrace
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		list, err := json.Marshal(lists[key])
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, ",%q:%s", key, list)
	}
	return append(text, "}\n"...), nil
}
