package api

import (
	"bytes"

	"example.com/coredns-activegroups/internal/kube"
)

// PeerLabel marks, with the value "true", the Secrets that hold peers' kubeconfigs.
const PeerLabel = "activegroups/peer"

// Secrets is the Secret resource, as far as peers need it.
var Secrets = &kube.Resource[*Secret]{
	Prefix: "/api/v1", Plural: "secrets",
	NewWire: func() kube.Wire[*Secret] { return new(secretWire) },
}

// Secret is a Secret's `kubeconfig` key.
type Secret struct{ Kubeconfig []byte }

// Equal implements kube.Object.
func (s *Secret) Equal(other *Secret) bool { return bytes.Equal(s.Kubeconfig, other.Kubeconfig) }

type secretWire struct {
	kube.Header
	Data struct {
		Kubeconfig []byte `json:"kubeconfig"`
	} `json:"data"`
}

// Slim implements kube.Wire.
func (w *secretWire) Slim() *Secret { return &Secret{w.Data.Kubeconfig} }
