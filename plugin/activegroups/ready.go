package activegroups

import "example.com/coredns-activegroups/internal/engine"

// Ready implements ready.Readiness. It speaks for every server block, because
// the ready plugin asks only the last.
func (h *handler) Ready() bool { return h.started.Load() && engine.AllReady() }
