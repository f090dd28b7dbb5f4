package policy

import (
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Config is all that the decision and its consumers depend on. Server blocks
// with equal configurations share one decision.
type Config struct {
	LocalCluster     string
	LocalCredentials kube.Credentials
	Peers            []Peer
	// PeerSecrets has no namespace if peers do not come from Secrets.
	PeerSecrets   kube.Selection
	InsecurePeers bool
	// Namespaces is empty for all of them.
	Namespaces []string
	Allow      object.Allow
	// ServedZones are those of all server blocks, which no stanza knows. Endpoints outside them are not kept.
	ServedZones []string
	// TTL is that of the active-groups TXT.
	TTL    uint32
	Grace  time.Duration
	Policy Policy
	Nudge  bool
	// StateDirectory is where the last known state is kept, if anywhere.
	StateDirectory string
	// Writes is set unless the plugin is only to answer the TXT. It then writes no Event, verdict, latch or status.
	Writes bool
}

// Peer is another cluster.
type Peer struct {
	Name        string
	Credentials kube.Credentials
}

// Defaults returns the configuration of a stanza that sets nothing.
func Defaults() Config {
	return Config{
		TTL:    10,
		Grace:  5 * time.Second,
		Policy: Policy{Require: object.RequireMost, Verify: VerifyAlways},
		Nudge:  true,
		Writes: true,
	}
}
