package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
)

// Where a peer comes from.
const (
	FromSecret   = "secret"
	FromCorefile = "corefile"
)

// Peer is a cluster that another's name server watches. It holds no credential.
type Peer struct {
	Cluster string `json:"cluster"`
	Name    string `json:"peer"`
	From    string `json:"from"`
	// Location is the Secret's NAMESPACE/NAME, or the file's path in the pod.
	Location string    `json:"location"`
	API      string    `json:"api,omitempty"`
	Expires  time.Time `json:"expires,omitzero"`
	// Note says why API is missing, or why the name server makes no use of the peer.
	Note string `json:"note,omitempty"`

	secret *corev1.Secret
}

// LoadServers reads only the name servers' settings, and so needs no permission on Kuadrant's objects.
func (f *Fleet) LoadServers(ctx context.Context) {
	f.Each(func(c *Cluster) error {
		if err := kube.Ping(ctx, c.API); err != nil {
			return err
		}
		c.findServer(ctx, f.ServerNamespace)
		return nil
	})
	f.Settings = f.readSettings()
}

// ListPeers returns a cluster's peers. With an error, it returns those that could be read.
func (f *Fleet) ListPeers(ctx context.Context, c *Cluster) ([]Peer, error) {
	var peers []Peer
	settings := c.Server.Settings
	if settings != nil {
		for _, entry := range settings.Peers {
			if entry.Name != settings.LocalCluster {
				peers = append(peers, f.corefilePeer(ctx, c, entry))
			}
		}
	}
	secrets, err := f.PeerSecrets(ctx, c)
	for i := range secrets {
		peers = append(peers, secretPeer(c, &secrets[i]))
	}
	slices.SortStableFunc(peers, func(a, b Peer) int { return strings.Compare(a.Name, b.Name) })
	// Without the Corefile, its peers are missing and the Secrets may be the wrong ones.
	if c.Server.corefileErr != nil {
		return peers, c.Server.corefileErr
	}
	return peers, err
}

func secretPeer(c *Cluster, secret *corev1.Secret) Peer {
	location := secret.Namespace + "/" + secret.Name
	peer := Peer{Cluster: c.Name, Name: secret.Name, From: FromSecret, Location: location, secret: secret}
	peer.describe(secret.Data["kubeconfig"], "")
	switch settings := c.Server.Settings; {
	case settings == nil:
	case len(settings.PeerSecrets.Namespaces) == 0:
		peer.Note = "not used: the Corefile has no peer_secrets"
	case peer.Name == settings.LocalCluster:
		peer.Note = "not used: it is this cluster"
	case slices.ContainsFunc(settings.Peers, func(entry policy.Peer) bool { return entry.Name == peer.Name }):
		peer.Note = "not used: the Corefile has a peer of this name"
	}
	return peer
}

func (f *Fleet) corefilePeer(ctx context.Context, c *Cluster, entry policy.Peer) Peer {
	peer := Peer{Cluster: c.Name, Name: entry.Name, From: FromCorefile, Location: entry.Credentials.File}
	kubeconfig, err := f.readMountedFile(ctx, c, entry.Credentials.File)
	if err != nil {
		peer.Note = err.Error()
		return peer
	}
	peer.describe(kubeconfig, entry.Credentials.Context)
	return peer
}

// describe takes the API's address and the token's expiry from a kubeconfig.
func (p *Peer) describe(kubeconfig []byte, context string) {
	config, err := kube.ParseKubeconfig(kubeconfig, context)
	if err != nil {
		p.Note = err.Error()
		return
	}
	for _, cluster := range config.Clusters {
		p.API = withoutCredentials(cluster.Server)
	}
	for _, user := range config.AuthInfos {
		p.Expires = kube.ReadTokenClaims(user.Token).Expires
	}
}

// withoutCredentials drops the parts of a URL that can hold a password.
func withoutCredentials(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

// readMountedFile returns a file of the name server's pod, if it is mounted from a Secret.
func (f *Fleet) readMountedFile(ctx context.Context, c *Cluster, file string) ([]byte, error) {
	if c.Server.deploymentErr != nil {
		return nil, c.Server.deploymentErr
	}
	name, key, found := secretBehind(c.Server.pod, file)
	if !found {
		return nil, errors.New("only the pod can read this file; its metrics have the expiry")
	}
	secret, err := c.Core.Secrets(f.ServerNamespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if secret.Data[key] == nil {
		return nil, fmt.Errorf("the Secret %s has no key %s", name, key)
	}
	return secret.Data[key], nil
}

// secretBehind returns the Secret and the key from which a pod has a file.
func secretBehind(pod corev1.PodSpec, file string) (name, key string, found bool) {
	secrets := map[string]*corev1.SecretVolumeSource{}
	for _, volume := range pod.Volumes {
		secrets[volume.Name] = volume.Secret
	}
	for _, container := range pod.Containers {
		for _, mount := range container.VolumeMounts {
			below, isInMount := strings.CutPrefix(path.Clean(file)+"/", path.Clean(mount.MountPath)+"/")
			if secret := secrets[mount.Name]; secret != nil && isInMount {
				return secret.SecretName, keyAt(secret, path.Join(mount.SubPath, below)), true
			}
		}
	}
	return "", "", false
}

func keyAt(secret *corev1.SecretVolumeSource, file string) string {
	for _, item := range secret.Items {
		if item.Path == file {
			return item.Key
		}
	}
	return file
}

// DeleteSecret deletes a peer's Secret, unless another of that name has taken its place.
func (f *Fleet) DeleteSecret(ctx context.Context, peer Peer) error {
	secrets := f.Find(peer.Cluster).Core.Secrets(peer.secret.Namespace)
	return unlessNotFound(secrets.Delete(ctx, peer.Name, *metav1.NewPreconditionDeleteOptions(string(peer.secret.UID))))
}
