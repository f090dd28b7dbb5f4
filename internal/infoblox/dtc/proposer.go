package dtc

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/kube"
)

const (
	// maxProposed keeps a plan within a ConfigMap. The other scopes follow in the next plan.
	maxProposed = 1000
	maxFailures = 20
)

// proposer stores proposals in the ConfigMap and reads approvals from it, for one term as the writer.
type proposer struct {
	api     kube.API
	path    string
	holder  string
	current proposal.Proposal
	// stored is set while the ConfigMap is known to hold the current proposal.
	stored bool
}

func (p *proposer) isApproved(ctx context.Context) (bool, error) {
	if p.current.ID == "" {
		return false, nil
	}
	body, err := p.api.Do(ctx, kube.Request{Path: p.path})
	if err != nil {
		return false, err
	}
	var configMap proposal.ConfigMap
	if err := json.Unmarshal(body, &configMap); err != nil {
		return false, err
	}
	if !strings.Contains(configMap.Data.Plan, p.current.ID) {
		// Someone has emptied or overwritten the ConfigMap.
		p.stored = false
	}
	return configMap.Data.Approved == p.current.ID, nil
}

// finish ends the current proposal. The next one tells what became of it.
func (p *proposer) finish(result proposal.Result) {
	log.Infof("Plan %s was approved: %s", p.current.ID, result)
	p.current = proposal.Proposal{Previous: proposal.Outcome{ID: p.current.ID, Result: result}}
	p.stored = false
}

// propose makes the ConfigMap show the pending changes and the failures. The ID lasts as long as the changes do.
func (p *proposer) propose(ctx context.Context, installation string, state Status) error {
	changes := limitChanges(state.Pending)
	if p.current.Made.IsZero() || !sameChanges(p.current.Changes, changes) {
		p.replace(installation, changes)
	}
	failures := state.Failures[:min(len(state.Failures), maxFailures)]
	if p.stored && slices.Equal(p.current.Failures, failures) {
		return nil
	}
	p.current.Failures = failures
	err := p.store(ctx)
	p.stored = err == nil
	return err
}

func (p *proposer) replace(installation string, changes []proposal.Change) {
	p.current = proposal.Proposal{
		Version:      proposal.Version,
		Installation: installation,
		Holder:       p.holder,
		Made:         time.Now().UTC(),
		Changes:      changes,
		Previous:     p.current.Previous,
	}
	p.stored = false
	if len(changes) > 0 {
		p.current.ID = strings.ToLower(rand.Text()[:10])
		log.Infof("Plan %s awaits approval; see `kubectl activegroups dtc plan`", p.current.ID)
	}
}

func (p *proposer) store(ctx context.Context) error {
	text, err := json.Marshal(p.current)
	if err != nil {
		return err
	}
	var patch proposal.ConfigMap
	patch.Data.Plan = string(text)
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = p.api.Do(ctx, kube.Request{Method: http.MethodPatch, Path: p.path, Body: body})
	return err
}

// limitChanges returns the first maxProposed changes, and the rest of the last one's scope.
// Part of a scope's changes would never match a fresh plan for that scope.
func limitChanges(changes []proposal.Change) []proposal.Change {
	end := min(len(changes), maxProposed)
	for end < len(changes) && changes[end].Scope == changes[end-1].Scope {
		end++
	}
	return changes[:end]
}
