package dtc

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/view/page"
	"example.com/coredns-activegroups/internal/view/report"
)

// Status is the state of one infobloxdtc stanza. Only a replica that reads the
// grid has pending changes and notes.
type Status struct {
	Installation string            `json:"installation"`
	Mode         string            `json:"mode"`
	Writer       bool              `json:"writer"`
	Role         string            `json:"role"`
	Pending      []proposal.Change `json:"pending"`
	// Notes say where the grid is left to differ from the decision.
	Notes    []string `json:"notes"`
	Failures []string `json:"failures"`
}

// Status returns the replica's present state.
func (r *Replica) Status() Status {
	state := r.mirror.status.read()
	state.Installation = r.mirror.config.Installation
	if r.election == nil {
		state.Role = "a dry run only reads"
		return state
	}
	role := r.election.Role()
	state.Writer = role.Writes
	state.Role = role.Why
	if role.Broken {
		state.Failures = append(state.Failures, role.Why)
	}
	return state
}

// Section returns the replica's part of the status page and its JSON.
func (r *Replica) Section(filter report.Search) page.Section {
	state := r.Status()
	state.Pending = slices.DeleteFunc(state.Pending, func(c proposal.Change) bool { return !filter.FindsScope(c.Scope) })

	role := "does not write"
	if state.Writer {
		role = "is the writer"
	}
	section := page.Section{
		JSONKey: "dtc",
		Title:   "Infoblox DTC: " + state.Installation,
		Summary: fmt.Sprintf("Mode: %s. This replica %s: %s. Changes not applied: %d.",
			state.Mode, role, state.Role, len(state.Pending)),
		Warnings: state.Failures,
		Columns:  []string{"Scope", "Server", "Change"},
		Notes:    state.Notes,
	}
	section.JSON, _ = json.Marshal(state) // strings and booleans always marshal
	for _, change := range state.Pending {
		section.Rows = append(section.Rows, page.Row{
			{Text: change.Scope},
			{Text: change.Server},
			{Bold: string(change.Action), Text: "on " + strings.Join(change.Members, ", "), Detail: change.Why},
		})
	}
	return section
}
