package peering

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/object"
)

// Store creates or replaces a peer's Secret in a cluster, where the name server will select it.
func (i Issuer) Store(
	ctx context.Context, cluster *fleet.Cluster, where fleet.SecretSelection, peer string, kubeconfig []byte,
) error {
	selector, err := labels.Parse(where.Selector)
	if err != nil {
		return err
	}
	secrets := cluster.Core.Secrets(where.Namespace)
	secret, err := secrets.Get(ctx, peer, metav1.GetOptions{})
	isNew := apierrors.IsNotFound(err)
	switch {
	case isNew:
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: peer}}
	case err != nil:
		return err
	case !isPeerSecret(secret, selector):
		return fmt.Errorf("a Secret %s/%s exists, and is not a peer's", where.Namespace, peer)
	}
	if err := i.checkAccount(secret); err != nil {
		return err
	}

	// A label that the Secret has keeps its value, because something else may select by it.
	secret.Labels = labels.Merge(labelsFor(selector), secret.Labels)
	if !selector.Matches(labels.Set(secret.Labels)) {
		return fmt.Errorf("the Secret %s/%s would not match the selector %q of peer_secrets; label it yourself",
			where.Namespace, peer, where.Selector)
	}
	secret.Data = map[string][]byte{"kubeconfig": kubeconfig}
	if isNew {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
		return err
	}
	_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	return err
}

func hasPeerLabel(secret *corev1.Secret) bool { return secret.Labels[object.PeerLabel] == "true" }

func isPeerSecret(secret *corev1.Secret, selector labels.Selector) bool {
	_, hasKubeconfig := secret.Data["kubeconfig"]
	return hasPeerLabel(secret) || (hasKubeconfig && selector.Matches(labels.Set(secret.Labels)))
}

// labelsFor returns the labels that a selector asks for. Of several values, it takes the first by name.
func labelsFor(selector labels.Selector) labels.Set {
	wanted := labels.Set{}
	requirements, _ := selector.Requirements() // a parsed selector always has them
	for _, requirement := range requirements {
		switch requirement.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			wanted[requirement.Key()] = requirement.Values().List()[0]
		case selection.Exists:
			if !wanted.Has(requirement.Key()) {
				wanted[requirement.Key()] = "true"
			}
		default: // the others name no value to give
		}
	}
	return wanted
}

// checkAccount refuses a Secret with another account's token, unless it has the peer label. A custom
// selector can match a Secret that another program uses too, and a read-only token would break that program.
func (i Issuer) checkAccount(secret *corev1.Secret) error {
	subject := tokenSubject(secret)
	isPeerAccount := subject == "system:serviceaccount:"+i.Namespace+":"+Account
	if subject == "" || isPeerAccount || hasPeerLabel(secret) {
		return nil
	}
	return fmt.Errorf("its token belongs to %q; to have it replaced by one of %s, label the Secret %s=true",
		subject, Account, object.PeerLabel)
}

// tokenSubject returns whose token a Secret's kubeconfig has, or "" if that cannot be told.
func tokenSubject(secret *corev1.Secret) string {
	config, err := kube.FromSecret(secret.Data["kubeconfig"])
	if err != nil {
		return ""
	}
	return kube.ReadTokenClaims(config.BearerToken).Subject
}
