package api

import (
	"bytes"

	"example.com/coredns-activegroups/internal/kube"
)

// PeerLabel marks, with the value "true", the Secrets that hold peers' kubeconfigs.
const PeerLabel = "activegroups/peer"

// Secrets is where the API keeps Secrets.
var Secrets = kube.Collection{Prefix: "/api/v1", Plural: "secrets"}

// Secret is a Secret that describes a peer. The peer has the Secret's name.
type Secret struct {
	Kubeconfig []byte
	// Refusal says why the Secret cannot be a peer, if it cannot.
	Refusal string
}

// Equal implements kube.Object.
func (s *Secret) Equal(other *Secret) bool {
	return bytes.Equal(s.Kubeconfig, other.Kubeconfig) && s.Refusal == other.Refusal
}
