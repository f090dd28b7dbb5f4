// Package check makes probes' requests directly, for sites whose probes cannot
// be seen or trusted.
package check

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/flowcontrol"

	"example.com/coredns-activegroups/internal/kube/api"
)

const (
	interval = time.Second
	// failuresToFail is how many failures running make a verdict.
	failuresToFail = 3
	// VerdictWithin is how long a first verdict takes at the most, within the rate.
	VerdictWithin = failuresToFail*interval + replyTimeout

	// MaxRate bounds the connections per second, for requests and for connects each.
	MaxRate = 500
	// maxInFlight is per gateway, so that a hung one cannot hold up the others.
	maxInFlight = 128
)

// Checker runs the checks that are asked for, each once however often it is asked.
type Checker struct {
	ctx      context.Context //nolint:containedctx // bounds the goroutines that Start makes
	requests flowcontrol.RateLimiter
	connects flowcontrol.RateLimiter
	counted  func(passed bool)

	mu        sync.Mutex
	gateways  map[string]*gateway
	targets   map[api.ProbeRequest]*target
	listeners map[*func(api.ProbeRequest)]struct{}
}

// gateway is one address and port.
type gateway struct {
	address  string
	stop     context.CancelFunc
	inFlight chan struct{}
	// turn lets one round of requests run at a time.
	turn chan struct{}

	// Guarded by Checker.mu. targets may hold stopped ones; live counts the rest.
	targets []*target
	live    int
	down    bool
}

type target struct {
	request  api.ProbeRequest
	users    int
	failures int
	verdict  api.Verdict
	failure  string
}

// New returns a checker that runs until ctx ends. counted is told of each attempt.
func New(ctx context.Context, counted func(passed bool)) *Checker {
	return &Checker{
		ctx:       ctx,
		requests:  flowcontrol.NewTokenBucketRateLimiter(MaxRate, MaxRate/10),
		connects:  flowcontrol.NewTokenBucketRateLimiter(MaxRate, MaxRate/10),
		counted:   counted,
		gateways:  map[string]*gateway{},
		targets:   map[api.ProbeRequest]*target{},
		listeners: map[*func(api.ProbeRequest)]struct{}{},
	}
}

// Listen calls changed, which must not block, for each new verdict until ctx ends.
func (c *Checker) Listen(ctx context.Context, changed func(api.ProbeRequest)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners[&changed] = struct{}{}
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.listeners, &changed)
	})
}

// Start has the request made every second, until Stop is called as often.
func (c *Checker) Start(request api.ProbeRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()

	if t := c.targets[request]; t != nil {
		t.users++
		return
	}
	address := gatewayOf(request)
	g := c.gateways[address]
	if g == nil {
		ctx, stop := context.WithCancel(c.ctx)
		g = &gateway{address: address, stop: stop, inFlight: make(chan struct{}, maxInFlight), turn: make(chan struct{}, 1)}
		c.gateways[address] = g
		go c.watch(ctx, g)
	}
	t := &target{request: request, users: 1}
	c.targets[request] = t
	g.targets = append(g.targets, t)
	g.live++
}

// Stop undoes one Start.
func (c *Checker) Stop(request api.ProbeRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()

	t := c.targets[request]
	if t.users--; t.users > 0 {
		return
	}
	delete(c.targets, request)
	g := c.gateways[gatewayOf(request)]
	if g.live--; g.live == 0 {
		g.stop()
		delete(c.gateways, g.address)
	}
}

// Result returns the verdict on a request, and why it fails.
func (c *Checker) Result(request api.ProbeRequest) (verdict api.Verdict, failure string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.targets[request]; t != nil {
		return t.verdict, t.failure
	}
	return api.Unknown, ""
}

// watch connects once a second. One failed connect counts for every target, so
// a dead gateway is found as fast in front of many hosts as in front of one.
func (c *Checker) watch(ctx context.Context, g *gateway) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for c.connects.Wait(ctx) == nil {
		failure := connect(ctx, g.address)
		if ctx.Err() != nil {
			return
		}
		c.counted(failure == "")
		if due := c.connected(g, failure); len(due) > 0 {
			select {
			case g.turn <- struct{}{}:
				go c.request(ctx, g, due)
			default:
			}
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// connected records a connect, and returns the targets that need a request.
func (c *Checker) connected(g *gateway, failure string) (due []*target) {
	c.mu.Lock()
	defer c.mu.Unlock()

	g.down = failure != ""
	g.targets = slices.DeleteFunc(g.targets, func(t *target) bool { return t.users == 0 })
	for _, t := range g.targets {
		if g.down || t.request.SecretHeaders {
			c.record(t, failure)
		} else {
			due = append(due, t)
		}
	}
	return due
}

// request makes one request for each target, as fast as the rate allows.
func (c *Checker) request(ctx context.Context, g *gateway, due []*target) {
	defer func() { <-g.turn }()
	for _, t := range due {
		select {
		case <-ctx.Done():
			return
		case g.inFlight <- struct{}{}:
		}
		if c.requests.Wait(ctx) != nil || c.isDown(g) {
			<-g.inFlight
			return
		}
		go func() {
			failure := get(ctx, t.request)
			<-g.inFlight
			if ctx.Err() == nil {
				c.counted(failure == "")
				c.mu.Lock()
				defer c.mu.Unlock()
				c.record(t, failure)
			}
		}()
	}
}

func (c *Checker) isDown(g *gateway) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return g.down
}

func (c *Checker) record(t *target, failure string) {
	verdict := t.verdict
	if failure == "" {
		t.failures, verdict = 0, api.Passing
	} else if t.failures++; t.failures >= failuresToFail {
		verdict = api.Failing
	}
	if verdict == t.verdict {
		return
	}
	t.verdict, t.failure = verdict, failure
	for changed := range c.listeners {
		(*changed)(t.request)
	}
}
