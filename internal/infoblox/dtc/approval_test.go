package dtc

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"example.com/coredns-activegroups/internal/infoblox/proposal"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/test/grid"
)

type fakeMailbox struct{ proposal.ConfigMap }

func (f *fakeMailbox) Do(_ context.Context, r kube.Request) ([]byte, error) {
	if r.Method == http.MethodPatch {
		return nil, json.Unmarshal(r.Body, &f.Mailbox)
	}
	return json.Marshal(f.Mailbox)
}

func (f *fakeMailbox) proposal(t *testing.T) (p proposal.Proposal) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(f.Data.Plan), &p))
	return p
}

// propose starts a writer's term, in which it proposes to disable east.
func propose(t *testing.T, g *grid.Grid, mailbox *fakeMailbox) (w driven, id string) {
	t.Helper()
	w = newWriter(t, g, Approve)
	w.approvals = &approvals{api: mailbox}
	w.reconcile(eastFails...)
	w.exchange(t.Context())
	require.Len(t, mailbox.proposal(t).Changes, 1)
	return w, mailbox.proposal(t).ID
}

func TestAnApprovalAppliesItsPlanOnce(t *testing.T) {
	g, mailbox := grid.Start(t, owned("east"), owned("west")), new(fakeMailbox)
	w, id := propose(t, g, mailbox)
	mailbox.Data.Approved = "another"
	w.exchange(t.Context())
	assert.Empty(t, g.History())

	mailbox.Data.Approved = id
	w.exchange(t.Context())
	assert.Equal(t, []string{"disable " + east}, g.History())
	assert.Equal(t, proposal.Outcome{ID: id, Result: proposal.Applied}, mailbox.proposal(t).Previous)

	// The same change is needed again, and the old approval turns up again.
	g.Edit(east, func(s *grid.Server) { s.DisabledOn = nil })
	w.reconcile()
	w.exchange(t.Context())
	mailbox.Data.Approved = id
	w.exchange(t.Context())
	assert.Len(t, g.History(), 1)
}

func TestAStalePlanIsNotApplied(t *testing.T) {
	for name, overtake := range map[string]func(driven, *grid.Grid){
		"a new decision": func(w driven, _ *grid.Grid) { w.decide(seen("east", decide.Active), seen("west", decide.Unhealthy)) },
		"a new hold":     func(_ driven, g *grid.Grid) { g.Edit(east, func(s *grid.Server) { s.Held = true }) },
		"a new state": func(_ driven, g *grid.Grid) {
			g.Edit(east, func(s *grid.Server) { s.DisabledOn = []string{grid.MemberA} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, mailbox := grid.Start(t, owned("east"), owned("west")), new(fakeMailbox)
			w, id := propose(t, g, mailbox)
			overtake(w, g)
			mailbox.Data.Approved = id
			w.exchange(t.Context())
			assert.Empty(t, g.History())
			assert.Equal(t, proposal.Outcome{ID: id, Result: proposal.Stale}, mailbox.proposal(t).Previous)
		})
	}
}

func TestAnApprovalDoesNotOutliveItsWriter(t *testing.T) {
	g, mailbox := grid.Start(t, owned("east"), owned("west")), new(fakeMailbox)
	_, id := propose(t, g, mailbox)
	mailbox.Data.Approved = id
	next, nextID := propose(t, g, mailbox)
	mailbox.Data.Approved = id
	next.exchange(t.Context())
	assert.NotEqual(t, id, nextID)
	assert.Empty(t, g.History())
}

func TestAnUnreadableScopeLeavesThePlan(t *testing.T) {
	g, mailbox := grid.Start(t, owned("east"), owned("west")), new(fakeMailbox)
	w, id := propose(t, g, mailbox)
	g.Break(grid.Fault{Does: grid.Forbidden, Call: grid.GetState})
	mailbox.Data.Approved = id
	w.exchange(t.Context())
	next := mailbox.proposal(t)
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
		assert.True(t, w.stillOurs(t.Context(), testScope, p, time.Now()))
		g.Edit(east, edit)
		assert.False(t, w.stillOurs(t.Context(), testScope, p, time.Now()))
	}
}
