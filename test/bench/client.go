package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/coredns-activegroups/test/resolvers"
)

const (
	// askEvery is a client's pause between a reply and its next query.
	askEvery = 50 * time.Millisecond
	// quietTime is how long a client must get only another address before it counts as moved.
	quietTime = 5 * time.Second
)

// client asks one resolver or name server for one host, again and again.
type client struct {
	// asks is the name of the server at address.
	asks, address string
	host          string
	// failing is the address that will fail.
	failing string

	mu   sync.Mutex
	seen sightings
}

// sightings is what a client has been answered.
type sightings struct {
	// lastFailing and lastOther are when the latest replies with the failing address and with another arrived.
	lastFailing, lastOther time.Time
	// lastExpiry is when the last TTL of the failing address runs out.
	lastExpiry time.Time
	slowest    time.Duration
	// lost counts the queries that got no address, whether or not they got a reply.
	asked, lost int
}

func (c *client) run(ctx context.Context) {
	for ctx.Err() == nil {
		c.ask()
		time.Sleep(askEvery)
	}
}

func (c *client) ask() {
	sent := time.Now()
	answer, err := resolvers.Lookup(c.address, c.host)
	now := time.Now()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen.asked++
	c.seen.slowest = max(c.seen.slowest, now.Sub(sent))
	switch {
	case err != nil:
		c.seen.lost++
		progress("%s gave no address for %s: %v", c.asks, c.host, err)
	case answer.A.String() == c.failing:
		c.seen.lastFailing = now
		expiry := now.Add(time.Duration(answer.Hdr.Ttl) * time.Second)
		if expiry.After(c.seen.lastExpiry) {
			c.seen.lastExpiry = expiry
		}
	default:
		c.seen.lastOther = now
	}
}

func (c *client) sightings() sightings {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seen
}

// hasOnlyFailing returns nil if the client has got the address that will fail, and never another.
func (c *client) hasOnlyFailing() error {
	seen := c.sightings()
	if seen.lastFailing.IsZero() || !seen.lastOther.IsZero() {
		return fmt.Errorf("before the failure, %s did not answer %s with %s alone", c.asks, c.host, c.failing)
	}
	return nil
}

// hasMoved returns nil once the client has left the failing address for good.
func (c *client) hasMoved() error {
	seen := c.sightings()
	if seen.lastOther.Sub(seen.lastFailing) < quietTime {
		return fmt.Errorf("%s still answers %s with %s", c.asks, c.host, c.failing)
	}
	return nil
}
