package dtc

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/test/grid"
)

type fakeConfigMap struct{ proposal.ConfigMap }

func (f *fakeConfigMap) Do(_ context.Context, r kube.Request) ([]byte, error) {
	if r.Method == http.MethodPatch {
		return nil, json.Unmarshal(r.Body, &f.ConfigMap)
	}
	return json.Marshal(f.ConfigMap)
}

func (f *fakeConfigMap) proposal(t *testing.T) (p proposal.Proposal) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(f.Data.Plan), &p))
	return p
}

// propose starts a writer's term, in which it proposes to disable east.
func propose(t *testing.T, g *grid.Grid, configMap *fakeConfigMap) (w testMirror, id string) {
	t.Helper()
	w = newWriter(t, g, Approve)
	w.proposer = &proposer{api: configMap}
	w.reconcile(eastFails...)
	w.syncProposal(t.Context())
	require.Len(t, configMap.proposal(t).Changes, 1)
	return w, configMap.proposal(t).ID
}

func TestAnApprovalAppliesItsPlanOnce(t *testing.T) {
	g, configMap := grid.Start(t, owned("east"), owned("west")), new(fakeConfigMap)
	w, id := propose(t, g, configMap)
	configMap.Data.Approved = "another"
	w.syncProposal(t.Context())
	assert.Empty(t, g.History())

	configMap.Data.Approved = id
	w.syncProposal(t.Context())
	assert.Equal(t, []string{"disable " + east}, g.History())
	assert.Equal(t, proposal.Outcome{ID: id, Result: proposal.Applied}, configMap.proposal(t).Previous)

	// The same change is needed again, and the old approval turns up again.
	g.Edit(east, func(s *grid.Server) { s.DisabledOn = nil })
	w.reconcile()
	w.syncProposal(t.Context())
	configMap.Data.Approved = id
	w.syncProposal(t.Context())
	assert.Len(t, g.History(), 1)
}

func TestAStalePlanIsNotApplied(t *testing.T) {
	for name, overtake := range map[string]func(testMirror, *grid.Grid){
		"a new decision": func(w testMirror, _ *grid.Grid) {
			w.decide(inSight("east", decide.Active), inSight("west", decide.Unhealthy))
		},
		"a new hold": func(_ testMirror, g *grid.Grid) { g.Edit(east, func(s *grid.Server) { s.Held = true }) },
		"a new state": func(_ testMirror, g *grid.Grid) {
			g.Edit(east, func(s *grid.Server) { s.DisabledOn = []string{grid.MemberA} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, configMap := grid.Start(t, owned("east"), owned("west")), new(fakeConfigMap)
			w, id := propose(t, g, configMap)
			overtake(w, g)
			configMap.Data.Approved = id
			w.syncProposal(t.Context())
			assert.Empty(t, g.History())
			assert.Equal(t, proposal.Outcome{ID: id, Result: proposal.Stale}, configMap.proposal(t).Previous)
		})
	}
}

func TestAnApprovalDoesNotOutliveItsWriter(t *testing.T) {
	g, configMap := grid.Start(t, owned("east"), owned("west")), new(fakeConfigMap)
	_, id := propose(t, g, configMap)
	configMap.Data.Approved = id
	next, nextID := propose(t, g, configMap)
	configMap.Data.Approved = id
	next.syncProposal(t.Context())
	assert.NotEqual(t, id, nextID)
	assert.Empty(t, g.History())
}

func TestAnUnreadableScopeLeavesThePlan(t *testing.T) {
	g, configMap := grid.Start(t, owned("east"), owned("west")), new(fakeConfigMap)
	w, id := propose(t, g, configMap)
	g.Break(grid.Fault{Does: grid.Forbidden, Call: grid.GetState})
	configMap.Data.Approved = id
	w.syncProposal(t.Context())
	next := configMap.proposal(t)
	assert.Equal(t, proposal.Outcome{ID: id, Result: proposal.Failed}, next.Previous)
	assert.Empty(t, next.Changes)
	require.Len(t, next.Failures, 1)
	assert.Contains(t, next.Failures[0], "cannot read the state")
}

func TestALongPlanSeesWhatAnAdministratorDidMeanwhile(t *testing.T) {
	for _, edit := range []func(*grid.Server){
		func(s *grid.Server) { s.Held = true },
		func(s *grid.Server) { s.Attributes[InstallationAttribute] = "staging" },
		func(s *grid.Server) { s.Attributes[GroupAttribute] = "north" },
	} {
		g := grid.Start(t, owned("east"), owned("west"))
		w := newWriter(t, g, Approve)
		w.decide(eastFails...)
		p, _, err := w.planNow(t.Context(), testScope, time.Now())
		require.NoError(t, err)
		assert.True(t, w.stillManaged(t.Context(), testScope, p, time.Now()))
		g.Edit(east, edit)
		assert.False(t, w.stillManaged(t.Context(), testScope, p, time.Now()))
	}
}
