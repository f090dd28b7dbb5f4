// Package peering makes and renews the Secrets with which name servers watch their peers.
package peering

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
)

// Account is the read-only account that a cluster has for its peers.
const Account = "activegroups-peer"

// Issuer makes credentials for the peer account.
type Issuer struct {
	Namespace string
	Lifetime  time.Duration
	Timeout   time.Duration
}

func (i Issuer) token(ctx context.Context, core corev1client.CoreV1Interface) (token string, expiry time.Time, err error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(i.Lifetime.Seconds()))}}
	issued, err := core.ServiceAccounts(i.Namespace).CreateToken(ctx, Account, request, metav1.CreateOptions{})
	if apierrors.IsNotFound(err) {
		return "", time.Time{}, fmt.Errorf("%w; apply deploy/existing, or your own overlay, there", err)
	} else if err != nil {
		return "", time.Time{}, err
	}
	return issued.Status.Token, issued.Status.ExpirationTimestamp.Time, nil
}

// client returns a client for a kubeconfig, under the rules that the plugin has for one from a Secret.
func (i Issuer) client(kubeconfig []byte) (*corev1client.CoreV1Client, error) {
	config, err := kube.FromSecret(kubeconfig)
	if err != nil {
		return nil, err
	}
	config.Timeout = i.Timeout
	return corev1client.NewForConfig(config)
}

// Try makes a request that any account may make, but nobody without one.
func (i Issuer) Try(ctx context.Context, kubeconfig []byte) error {
	core, err := i.client(kubeconfig)
	if err != nil {
		return err
	}
	return core.RESTClient().Get().AbsPath("/api").MaxRetries(0).Do(ctx).Error()
}

// IsUntrusted reports whether err means that a server's certificate was not accepted.
func IsUntrusted(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}

func (i Issuer) writeAndTry(ctx context.Context, config *clientcmdapi.Config) ([]byte, error) {
	kubeconfig, err := clientcmd.Write(*config)
	if err != nil {
		return nil, err
	}
	return kubeconfig, i.Try(ctx, kubeconfig)
}

// Kubeconfig returns a kubeconfig for peer that has been seen to work. address
// is its API's URL, or empty for the one in the caller's own kubeconfig.
func (i Issuer) Kubeconfig(ctx context.Context, peer *fleet.Cluster, address string) (kubeconfig []byte, expiry time.Time, err error) {
	token, expiry, err := i.token(ctx, peer.Core)
	if err != nil {
		return nil, expiry, err
	}
	own := rest.CopyConfig(peer.Config)
	if err := rest.LoadTLSFiles(own); err != nil {
		return nil, expiry, err
	}
	cluster := &clientcmdapi.Cluster{Server: address}
	if address == "" {
		cluster.Server, cluster.TLSServerName = own.Host, own.ServerName
	}
	if !rest.IsConfigTransportTLS(rest.Config{Host: cluster.Server}) {
		return nil, expiry, errors.New("its API's URL is not https")
	}
	config := &clientcmdapi.Config{
		CurrentContext: peer.Name,
		Contexts:       map[string]*clientcmdapi.Context{peer.Name: {Cluster: peer.Name, AuthInfo: Account}},
		Clusters:       map[string]*clientcmdapi.Cluster{peer.Name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{Account: {Token: token}},
	}

	// The right CA is the first that verifies the server: the caller's (with none,
	// the public ones), the cluster's own, or the public ones.
	authorities := [][]byte{own.CAData}
	if root, err := peer.Core.ConfigMaps(i.Namespace).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{}); err == nil {
		authorities = append(authorities, []byte(root.Data["ca.crt"]))
	}
	var first error
	for _, cluster.CertificateAuthorityData = range append(authorities, nil) {
		if kubeconfig, err = i.writeAndTry(ctx, config); err == nil {
			return kubeconfig, expiry, nil
		} else if !IsUntrusted(err) {
			return nil, expiry, fmt.Errorf("the new kubeconfig does not work from here: %w", err)
		}
		first = cmp.Or(first, err)
	}
	return nil, expiry, fmt.Errorf("the new kubeconfig works with no CA that is known: %w", first)
}

// Store creates or replaces a peer's Secret.
func (i Issuer) Store(ctx context.Context, in *fleet.Cluster, peer string, kubeconfig []byte) error {
	secrets := in.Core.Secrets(i.Namespace)
	secret, err := secrets.Get(ctx, peer, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = secrets.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: peer, Labels: map[string]string{api.PeerLabel: "true"}},
			Data:       map[string][]byte{"kubeconfig": kubeconfig},
		}, metav1.CreateOptions{})
	case err != nil:
	case secret.Labels[api.PeerLabel] != "true":
		err = fmt.Errorf("a Secret %s/%s exists, and is not a peer's", i.Namespace, peer)
	default:
		secret.Data = map[string][]byte{"kubeconfig": kubeconfig}
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err
}

// Renew replaces the token in a Secret, and only once the new one has been seen
// to work. peer may be nil: the old token then asks for its own successor.
func (i Issuer) Renew(ctx context.Context, in *fleet.Cluster, secret *corev1.Secret, peer *fleet.Cluster) (expiry time.Time, err error) {
	core, err := i.client(secret.Data["kubeconfig"])
	if err != nil {
		return expiry, err
	}
	if peer != nil {
		core = peer.Core
	}
	token, expiry, err := i.token(ctx, core)
	if err != nil {
		return expiry, err
	}
	config, err := kube.ParseKubeconfig(secret.Data["kubeconfig"], "")
	if err != nil {
		return expiry, err
	}
	for _, user := range config.AuthInfos {
		user.Token = token
	}
	if secret.Data["kubeconfig"], err = i.writeAndTry(ctx, config); err != nil {
		return expiry, fmt.Errorf("the new token does not work: %w", err)
	}
	_, err = in.Core.Secrets(secret.Namespace).Update(ctx, secret, metav1.UpdateOptions{})
	return expiry, err
}
