// Package checktest has a checker for unit tests. It sends nothing.
package checktest

import (
	"context"
	"sync"

	"example.com/coredns-activegroups/internal/kube/api"
)

// Checker gives each running check the verdict that was set for its address.
type Checker struct {
	mu        sync.Mutex
	users     map[api.ProbeRequest]int
	verdicts  map[string]api.Verdict
	listeners []func(api.ProbeRequest)
}

// New returns a checker that has no verdicts.
func New() *Checker {
	return &Checker{users: map[api.ProbeRequest]int{}, verdicts: map[string]api.Verdict{}}
}

// Set gives an address a verdict.
func (c *Checker) Set(address string, verdict api.Verdict) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.verdicts[address] = verdict
	for request := range c.users {
		if request.Address != address {
			continue
		}
		for _, changed := range c.listeners {
			changed(request)
		}
	}
}

// Running counts the checks that have been started and not stopped.
func (c *Checker) Running() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.users)
}

// Listen implements engine.Checker.
func (c *Checker) Listen(_ context.Context, changed func(api.ProbeRequest)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, changed)
}

// Start implements model.Checker.
func (c *Checker) Start(request api.ProbeRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users[request]++
}

// Stop implements model.Checker.
func (c *Checker) Stop(request api.ProbeRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users[request]--
	if c.users[request] == 0 {
		delete(c.users, request)
	}
}

// Result implements model.Checker.
func (c *Checker) Result(request api.ProbeRequest) (verdict api.Verdict, failure string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.users[request] == 0 {
		return api.Unknown, ""
	}
	return c.verdicts[request.Address], ""
}
