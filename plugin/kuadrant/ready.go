package kuadrant

import "example.com/coredns-activegroups/internal/lifecycle"

// Ready implements ready.Readiness.
func (h *handler) Ready() bool { return lifecycle.Ready(pluginName) }
