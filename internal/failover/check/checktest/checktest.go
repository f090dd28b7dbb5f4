// Package checktest has a checker for unit tests. It sends nothing.
package checktest

import (
	"context"
	"slices"
	"sync"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/kube/api"
)

// Checker gives each running check the result that was set for its address.
type Checker struct {
	mu        sync.Mutex
	plans     map[api.ProbeRequest][]health.CheckPlan
	results   map[string]health.Check
	spacing   float64
	listeners []func(api.ProbeRequest)
}

// The results of a check that has passed before.
var (
	Passes      = health.Check{Verdict: api.Passing, HasPassed: true, HasConnected: true, Connects: true}
	Hangs       = health.Check{Verdict: api.Failing, Fault: health.ServerError, Failure: "got no reply", HasPassed: true, HasConnected: true, Connects: true}
	Unreachable = health.Check{Verdict: api.Failing, Fault: health.NoConnection, Failure: "could not connect", HasPassed: true, HasConnected: true}
)

// NeverReached is the result of a check that has been blocked from the start.
var NeverReached = health.Check{Verdict: api.Failing, Fault: health.NoConnection, Failure: "could not connect"}

// New returns a checker that has no results.
func New() *Checker {
	return &Checker{plans: map[api.ProbeRequest][]health.CheckPlan{}, results: map[string]health.Check{}, spacing: 1}
}

// Set gives an address a result.
func (c *Checker) Set(address string, result health.Check) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.results[address] == result {
		return
	}
	c.results[address] = result
	for request := range c.plans {
		if request.Address != address {
			continue
		}
		for _, changed := range c.listeners {
			changed(request)
		}
	}
}

// ResultFor returns Passes, Hangs or no result.
func ResultFor(verdict api.Verdict) health.Check {
	switch verdict {
	case api.Passing:
		return Passes
	case api.Failing:
		return Hangs
	default:
		return health.Check{}
	}
}

// Running counts the checks that have been started and not stopped.
func (c *Checker) Running() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.plans)
}

// Plans returns how a request is being checked.
func (c *Checker) Plans(request api.ProbeRequest) []health.CheckPlan {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.plans[request])
}

// SetSpacing sets what Spacing returns.
func (c *Checker) SetSpacing(spacing float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spacing = spacing
}

// Spacing implements engine.Checker.
func (c *Checker) Spacing() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spacing
}

// Listen implements engine.Checker.
func (c *Checker) Listen(_ context.Context, changed func(api.ProbeRequest)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, changed)
}

// Start implements model.Checker.
func (c *Checker) Start(request api.ProbeRequest, plan health.CheckPlan) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.plans[request] = append(c.plans[request], plan)
}

// Stop implements model.Checker. It panics unless Start was called with the same plan.
func (c *Checker) Stop(request api.ProbeRequest, plan health.CheckPlan) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.plans[request], plan)
	c.plans[request] = slices.Delete(c.plans[request], i, i+1)
	if len(c.plans[request]) == 0 {
		delete(c.plans, request)
	}
}

// Result implements model.Checker.
func (c *Checker) Result(request api.ProbeRequest) health.Check {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.plans[request]) == 0 {
		return health.Check{}
	}
	return c.results[request.Address]
}
