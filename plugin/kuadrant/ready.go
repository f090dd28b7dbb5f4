package kuadrant

import "slices"

// Ready implements ready.Readiness. It speaks for every server block, because
// the ready plugin asks only the last.
func (h *handler) Ready() bool {
	return h.started.Load() && !slices.ContainsFunc(stores.Values(), func(s *store) bool { return !s.ready.IsOpen() })
}
