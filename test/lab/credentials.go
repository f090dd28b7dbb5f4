package lab

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// Account is a service account.
type Account struct{ Namespace, Name string }

// The accounts that the project ships, and the one that operators use in each other's clusters.
var (
	ServerAccount   = Account{ServerNamespace, "kuadrant-coredns"}
	PeerAccount     = Account{ServerNamespace, "activegroups-peer"}
	operatorAccount = Account{"kuadrant-system", "dns-operator-remote-cluster"}
)

// LongLived is a token's lifetime where it is not what is tested.
const LongLived = 365 * 24 * time.Hour

// Token signs a token with the cluster's key. The API itself issues none for
// less than ten minutes. One with less than 30 days to live says that it was
// granted for 30, so it stands for a token of `peer add` that has aged.
func (c *Cluster) Token(account Account, lifetime time.Duration) (string, error) {
	var found struct{ Metadata Metadata }
	if err := c.Call(http.MethodGet, "/api/v1/namespaces/"+account.Namespace+"/serviceaccounts/"+account.Name, nil, &found); err != nil {
		return "", err
	}
	expires := time.Now().Add(lifetime)
	issued := expires.Add(-max(lifetime, 30*24*time.Hour))
	claims := fmt.Sprintf(`{"iss":%q,"aud":[%[1]q],"sub":"system:serviceaccount:%s:%s","exp":%d,"iat":%[6]d,`+
		`"kubernetes.io":{"namespace":%[2]q,"serviceaccount":{"name":%[3]q,"uid":%[5]q}}}`,
		issuer, account.Namespace, account.Name, expires.Unix(), found.Metadata.UID, issued.Unix())

	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"ES256"}`)) + "." + encode([]byte(claims))
	digest := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, c.signingKey, digest[:])
	if err != nil {
		return "", err
	}
	return signed + "." + encode(append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...)), nil
}

// KubeconfigFor returns a kubeconfig that reaches the cluster's API at address.
func (c *Cluster) KubeconfigFor(address, token string) string {
	ca, _ := os.ReadFile(c.CertFile()) // written at start; without it TLS fails clearly
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: %[1]s
contexts:
  - name: %[1]s
    context: {cluster: %[1]s, user: %[1]s}
clusters:
  - name: %[1]s
    cluster:
      server: https://%[2]s
      certificate-authority-data: %[3]s
users:
  - name: %[1]s
    user:
      token: %[4]s
`, c.Name, address, base64.StdEncoding.EncodeToString(ca), token)
}

// Credentials returns a kubeconfig with which this cluster reaches an account in target.
func (c *Cluster) Credentials(target *Cluster, account Account, lifetime time.Duration) (string, error) {
	token, err := target.Token(account, lifetime)
	return target.KubeconfigFor(c.RouteTo(target), token), err
}

// CredentialsFile returns the path of the kubeconfig that this cluster's servers use for target.
func (c *Cluster) CredentialsFile(target *Cluster) string {
	return filepath.Join(c.lab.Dir, c.Name, "to-"+target.Name+".kubeconfig")
}

// SetCredentials replaces the kubeconfig that this cluster's servers use for target.
func (c *Cluster) SetCredentials(target *Cluster, kubeconfig string) error {
	_, err := c.lab.WriteFile(filepath.Join(c.Name, filepath.Base(c.CredentialsFile(target))), kubeconfig)
	return err
}

// RenewCredentials gives this cluster's servers a new token for target.
func (c *Cluster) RenewCredentials(target *Cluster, lifetime time.Duration) error {
	account := PeerAccount
	if target == c {
		account = ServerAccount
	}
	kubeconfig, err := c.Credentials(target, account, lifetime)
	if err != nil {
		return err
	}
	return c.SetCredentials(target, kubeconfig)
}

func (c *Cluster) writeServerCredentials() error {
	for _, target := range c.lab.WithWitness() {
		if err := c.RenewCredentials(target, LongLived); err != nil {
			return err
		}
	}
	return nil
}
