package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/object"
)

// SecretSelection says where a cluster's peer Secrets are.
type SecretSelection struct {
	Namespace, Selector string
	// Doubt says why the name server may select other Secrets than these.
	Doubt string
}

// PeerSelection returns what `peer_secrets` selects in a cluster, with the defaults for what is not known.
func (f *Fleet) PeerSelection(c *Cluster) SecretSelection {
	selection := SecretSelection{Namespace: f.ServerNamespace, Selector: object.PeerLabel + "=true"}
	switch {
	case c.Server.corefileErr != nil:
		selection.Doubt = c.Server.corefileErr.Error()
	case c.Server.corefile != "" && c.Server.Settings == nil:
		selection.Doubt = "the Corefile has no activegroups stanza that can be read, and imports are not followed"
	}
	written := cmp.Or(c.Server.Settings, &f.Settings).PeerSecrets
	if len(written.Namespaces) == 0 {
		return selection
	}
	resolvedOr := func(value, fallback string) string {
		if !strings.Contains(value, unresolvedVariable) {
			return value
		}
		selection.Doubt = "peer_secrets has a variable that only the pod can resolve"
		return fallback
	}
	selection.Namespace = resolvedOr(written.Namespaces[0], selection.Namespace)
	selection.Selector = resolvedOr(written.Labels, selection.Selector)
	return selection
}

// PeerSecrets returns a cluster's peer Secrets.
func (f *Fleet) PeerSecrets(ctx context.Context, c *Cluster) ([]corev1.Secret, error) {
	selection := f.PeerSelection(c)
	list, err := c.Core.Secrets(selection.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selection.Selector})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// peerNames returns the clusters that a cluster's name server watches, as far as the caller may see.
func (f *Fleet) peerNames(ctx context.Context, c *Cluster) (names []string, err error) {
	settings := c.Server.Settings
	if settings == nil {
		return nil, nil
	}
	for _, peer := range settings.Peers {
		names = append(names, peer.Name)
	}
	if len(settings.PeerSecrets.Namespaces) == 0 {
		return names, nil
	}
	secrets, err := f.PeerSecrets(ctx, c)
	for _, secret := range secrets {
		names = append(names, secret.Name)
	}
	return names, err
}

// leftOut returns the name servers' peers that the caller did not list.
func (f *Fleet) leftOut() []string {
	var names []string
	for _, c := range f.Clusters {
		names = append(names, c.Peers...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	// A context need not be named like its cluster. So if there are as many
	// contexts as peers, every peer is taken to be among them.
	if len(f.Clusters) > 1 && len(f.Clusters) >= len(names) {
		return nil
	}
	return slices.DeleteFunc(names, f.hasClusterOrGroup)
}

func (f *Fleet) hasClusterOrGroup(name string) bool {
	return f.Find(name) != nil || f.hasRecord(func(r *Record) bool { return r.Group == name })
}

// hasRecord reports whether any cluster has a record that matches.
func (f *Fleet) hasRecord(matches func(*Record) bool) bool {
	return slices.ContainsFunc(f.Clusters, func(c *Cluster) bool { return slices.ContainsFunc(c.Records, matches) })
}
