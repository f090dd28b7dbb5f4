package lab

import (
	"net/netip"
	"sync"
)

// Routes are the ways from one cluster's name servers and operator to IPv4 addresses. Without a route, a connect
// fails with "no route to host", while other clusters still get through. Open connections are left alone.
type Routes struct {
	mu       sync.Mutex
	lost     map[string]bool
	connects map[string]Connects
}

// Connects counts a cluster's attempts to connect to an address.
type Connects struct{ Routed, Unrouted int }

func newRoutes() *Routes { return &Routes{lost: map[string]bool{}, connects: map[string]Connects{}} }

// Lose takes away the route to an address.
func (r *Routes) Lose(ip string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lost[ip] = true
}

// Restore undoes Lose.
func (r *Routes) Restore(ip string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.lost, ip)
}

// Connects returns the attempts so far to connect to an address.
func (r *Routes) Connects(ip string) Connects {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.connects[ip]
}

// admit counts a connect, and reports whether it has a route.
func (r *Routes) admit(address netip.Addr) bool {
	ip := address.String()
	r.mu.Lock()
	defer r.mu.Unlock()
	count := r.connects[ip]
	if r.lost[ip] {
		count.Unrouted++
	} else {
		count.Routed++
	}
	r.connects[ip] = count
	return !r.lost[ip]
}

// StopLoadBalancer leaves the gateway working only from inside its cluster, where kube-proxy
// takes packets for it straight to the pods. It needs Options.Routes.
func (c *Cluster) StopLoadBalancer() {
	for _, other := range c.Peers() {
		other.Routes.Lose(c.Gateway)
	}
}

// StartLoadBalancer undoes StopLoadBalancer.
func (c *Cluster) StartLoadBalancer() {
	for _, other := range c.Peers() {
		other.Routes.Restore(c.Gateway)
	}
}

// Cut drops all that this cluster sends to another's API and gateway. It needs Options.Links and Options.Routes.
func (c *Cluster) Cut(to *Cluster) {
	c.Links[to.Name].Set(Silent)
	c.Routes.Lose(to.Gateway)
}

// Mend undoes Cut.
func (c *Cluster) Mend(to *Cluster) {
	c.Links[to.Name].Set(Open)
	c.Routes.Restore(to.Gateway)
}
