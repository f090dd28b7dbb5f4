package zone

import "slices"

// Fence says whether the hosts of a scope may not be answered at this moment.
type Fence func(scope string) bool

// SetFence gives the zone the fence for the hosts whose steering asks for one. It belongs to the decisions
// that were last committed, and must not come before them. It is asked at each query for such a host.
func (z *Zone) SetFence(fence Fence) { z.fence.Store(&fence) }

// stops reports whether a node's addresses and CNAMEs may not be answered.
func (z *Zone) stops(n *node) bool {
	if !n.isFenced {
		return false
	}
	fence := z.fence.Load()
	return fence == nil || slices.ContainsFunc(n.hostSet.fencedScopes, *fence)
}

// IsStopped reports whether the fence stops any host.
func (z *Zone) IsStopped() bool {
	z.mu.Lock()
	defer z.mu.Unlock()
	fence := z.fence.Load()
	for h := range z.fencedHosts {
		if fence == nil || (*fence)(h.steering.FencedScope) {
			return true
		}
	}
	return false
}

// trackFence follows a change of a host's steering.
func (z *Zone) trackFence(h *host) {
	if h.isFenced() {
		z.fencedHosts[h] = struct{}{}
	} else {
		delete(z.fencedHosts, h)
	}
}

func (h *host) isFenced() bool { return h.steering != nil && h.steering.FencedScope != "" }

func fencedScopesOf(hosts []*host) (scopes []string) {
	for _, h := range hosts {
		if h.isFenced() {
			scopes = append(scopes, h.steering.FencedScope)
		}
	}
	return scopes
}
