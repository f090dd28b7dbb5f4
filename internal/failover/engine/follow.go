package engine

import (
	"context"
	"slices"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/status"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// Provider is a plugin that lets the others in its server block follow its engine.
type Provider interface {
	// Engine is nil until the plugin has started.
	Engine() *Engine
}

// followers are pointers so that each can be found again.
type followers struct {
	hosts   []*func([]*steering.Host)
	scopes  []*func(string, *decide.Decision)
	reports []*func(*status.Report)
}

// Follow implements steering.Source.
func (e *Engine) Follow(ctx context.Context, deliver func([]*steering.Host)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.Ready() {
		deliver(e.model.Steering())
	}
	enlist(ctx, e, &e.followers.hosts, &deliver)
}

// FollowScopes delivers every scope's decision, and then each new one until ctx
// ends. It is nil for a scope that is gone. deliver may not block.
func (e *Engine) FollowScopes(ctx context.Context, deliver func(scope string, decision *decide.Decision)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for scope, decision := range e.model.Decisions() {
		deliver(scope, decision)
	}
	enlist(ctx, e, &e.followers.scopes, &deliver)
}

// ExtendReport lets extend add to each report until ctx ends.
func (e *Engine) ExtendReport(ctx context.Context, extend func(*status.Report)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	enlist(ctx, e, &e.followers.reports, &extend)
}

// enlist keeps follower in list until ctx ends. The caller holds e.mu.
func enlist[F comparable](ctx context.Context, e *Engine, list *[]F, follower F) {
	*list = append(*list, follower)
	context.AfterFunc(ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		*list = slices.DeleteFunc(*list, func(other F) bool { return other == follower })
	})
}
