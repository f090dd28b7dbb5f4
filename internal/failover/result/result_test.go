package result

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
)

// publisher publishes as the engine does.
type publisher struct {
	*Feed
	builder *Builder
}

func newPublisher() publisher { return publisher{NewFeed(), NewBuilder()} }

// decide publishes a scope, and a host of the same name, with one active group.
func (p publisher) decide(name, group string) {
	var before *decide.Decision
	if old := p.Latest().Scope(name); old != nil {
		before = old.Decision
	}
	p.builder.SetScope(&Scope{Name: name, Decision: &decide.Decision{Active: []string{group}}}, before, time.Now())
	p.builder.SetHost(&Host{Name: name})
	decisions, changes := p.builder.Build()
	p.Publish(&Result{Decisions: decisions, Ready: true}, changes)
}

func moves(changes Changes) []string {
	var all []string
	for _, change := range changes.Scopes {
		before := "nothing"
		if change.Before != nil {
			before = change.Before.Active[0]
		}
		all = append(all, before+" to "+change.After.Active[0])
	}
	return all
}

func TestAResultNeverChanges(t *testing.T) {
	p := newPublisher()
	for i := range 1000 {
		p.decide(strconv.Itoa(i), "a")
	}
	old := p.Latest()
	for i := range 1000 {
		p.builder.DeleteHost(strconv.Itoa(i))
		p.builder.DeleteScope(strconv.Itoa(i), time.Now())
	}
	p.decide("7", "b")

	assert.Len(t, slices.Collect(p.Latest().Hosts()), 1)
	assert.Len(t, slices.Collect(old.Hosts()), 1000)
	assert.Len(t, slices.Collect(old.Scopes()), 1000)
	assert.Equal(t, []string{"a"}, old.Scope("7").Decision.Active)
}

func TestAConsumerGetsNothingBeforeTheFirstDecision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPublisher()
		var seen []string
		updates := 0
		p.Follow(t.Context(), func(update Update) {
			updates++
			seen = append(seen, moves(update.Changed)...)
		})
		p.Publish(&Result{Decisions: p.Latest().Decisions}, Changes{})
		synctest.Wait()
		assert.Zero(t, updates)

		p.decide("echo.", "a")
		synctest.Wait()
		assert.Equal(t, []string{"nothing to a"}, seen)
		<-p.Ready()
	})
}

func TestALateConsumerStartsWithEverything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPublisher()
		p.decide("echo.", "a")
		p.decide("echo.", "b")
		var seen Changes
		ctx, stop := context.WithCancel(t.Context())
		p.Follow(ctx, func(update Update) { seen.add(update.Changed) })
		p.decide("echo.", "c")
		synctest.Wait()
		assert.Equal(t, []string{"nothing to b", "b to c"}, moves(seen))
		assert.Equal(t, []string{"echo.", "echo."}, seen.Hosts)

		stop()
		synctest.Wait()
		assert.Empty(t, p.consumers)
	})
}

func TestAStuckConsumerHoldsUpNoOneAndMissesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPublisher()
		release := make(chan struct{})
		var slow, quick []string
		p.Follow(t.Context(), func(update Update) {
			<-release
			slow = append(slow, moves(update.Changed)...)
		})
		p.Follow(t.Context(), func(update Update) { quick = append(quick, moves(update.Changed)...) })
		for _, group := range []string{"a", "b", "c"} {
			p.decide("echo.", group)
			synctest.Wait()
		}
		assert.Equal(t, []string{"nothing to a", "a to b", "b to c"}, quick)
		assert.Empty(t, slow)

		close(release)
		synctest.Wait()
		assert.Equal(t, quick, slow)
	})
}

func TestABacklogIsBoundedAndStillLeadsToTheLatest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPublisher()
		release := make(chan struct{})
		var seen Changes
		p.Follow(t.Context(), func(update Update) {
			<-release
			seen.add(update.Changed)
		})
		for i := range longBacklog {
			p.decide("echo.", strconv.Itoa(i))
		}
		close(release)
		synctest.Wait()

		assert.Less(t, seen.size(), 2*longBacklog)
		var previous *decide.Decision
		for _, change := range seen.Scopes {
			require.Equal(t, previous, change.Before, "each change starts where the last one ended")
			previous = change.After
		}
		assert.Same(t, p.Latest().Scope("echo.").Decision, previous)
	})
}

func FuzzHasScopeAtOrBelow(f *testing.F) {
	f.Add("echo.k.example.com. a.b.example.com.", "b.example.com.")
	f.Add("ab.example.com. a-b.example.com. x.c.example.com.", "b.example.com.")
	f.Add("a-b.example.com. x.b.example.com.", "b.example.com.")
	f.Add("example.com.", "example.com.")
	f.Add("example.com.", "echo.example.com.")
	f.Fuzz(func(t *testing.T, scopes, name string) {
		p := newPublisher()
		want := false
		for scope := range strings.FieldsSeq(scopes) {
			p.decide(scope, "a")
			want = want || scope == name || strings.HasSuffix(scope, "."+name)
		}
		assert.Equal(t, want, p.Latest().HasScopeAtOrBelow(name))
	})
}
