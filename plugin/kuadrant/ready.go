package kuadrant

import (
	"github.com/coredns/coredns/plugin/ready"

	"example.com/coredns-activegroups/internal/process"
)

var _ ready.Readiness = (*handler)(nil)

// Ready implements ready.Readiness.
func (h *handler) Ready() bool { return process.Shared.Starts.Ready(pluginName) }
