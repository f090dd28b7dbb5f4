package object

import (
	"bytes"
	"io"

	"example.com/coredns-activegroups/internal/kube"
)

// Secrets is the kind Secret.
var Secrets = &Kind[*Secret]{
	Resource: &kube.Resource[*Secret]{
		Collection: kube.Collection{Prefix: "/api/v1", Plural: "secrets"},
		NewWire:    func() kube.Wire[*Secret] { return new(secretWire) },
	},
	// The name alone is stored. That is enough to know the peer, and to check its stored addresses.
	Store: func(out io.Writer, key kube.Key, _ *Secret) error { return WriteLine(out, headerOf(key, "")) },
}

// PeerLabel marks, with the value "true", the Secrets that hold peers' kubeconfigs.
const PeerLabel = "activegroups/peer"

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

type secretWire struct {
	kube.Header
	Data struct {
		Kubeconfig []byte `json:"kubeconfig"`
	} `json:"data"`
}

// Slim implements kube.Wire.
func (w *secretWire) Slim() *Secret {
	// The name of a cluster is also its group, where its operator has none.
	if err := CheckGroup(w.Metadata.Name); err != nil {
		return &Secret{Refusal: err.Error()}
	}
	if err := checkCount("bytes of kubeconfig", len(w.Data.Kubeconfig), MaxKubeconfigBytes); err != nil {
		return &Secret{Refusal: err.Error()}
	}
	return &Secret{Kubeconfig: w.Data.Kubeconfig}
}
