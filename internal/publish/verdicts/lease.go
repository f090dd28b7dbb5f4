package verdicts

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// namespaceFile is where Kubernetes tells a pod its namespace.
const namespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

var notInAName = regexp.MustCompile(`[^a-z0-9-]+`)

// OwnLease returns the key of this server's Lease. It is the same after a restart
// of the container. listensOn tells apart the servers on one machine.
func OwnLease(local kube.Credentials, listensOn string) kube.Key {
	hostname, _ := os.Hostname() // without one, listensOn still tells servers apart
	readable := notInAName.ReplaceAllString(strings.ToLower(hostname), "-")
	sum := sha256.Sum256([]byte(hostname + " " + listensOn))
	return kube.Key{Namespace: ownNamespace(local), Name: fmt.Sprintf("activegroups-%.63s-%x", readable, sum[:4])}
}

// ownNamespace trusts the pod's namespace only if the server also uses the pod's account.
func ownNamespace(local kube.Credentials) string {
	if local.File != "" {
		return object.DefaultServerNamespace
	}
	text, _ := os.ReadFile(namespaceFile) // outside a pod there is none
	return cmp.Or(strings.TrimSpace(string(text)), object.DefaultServerNamespace)
}

// leaseObject is the part of a Lease that is written. It is also the merge patch that renews one.
type leaseObject struct {
	Metadata struct {
		Name        string            `json:"name"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Holder  string           `json:"holderIdentity"`
		Seconds int              `json:"leaseDurationSeconds"`
		Renewed metav1.MicroTime `json:"renewTime"`
	} `json:"spec"`
}

// EncodeLease returns the body of a write.
func EncodeLease(name string, verdicts object.StoredVerdicts, now time.Time) ([]byte, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	// An escape takes six bytes, and the annotation's size is limited.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(verdicts); err != nil {
		return nil, err
	}
	var lease leaseObject
	lease.Metadata.Name = name
	lease.Metadata.Labels = map[string]string{object.VerdictsLabel: "true"}
	lease.Metadata.Annotations = map[string]string{object.VerdictsAnnotation: strings.TrimSpace(text.String())}
	lease.Spec.Holder = name
	lease.Spec.Seconds = int(math.Ceil(verdicts.LifetimeSeconds))
	lease.Spec.Renewed = metav1.NewMicroTime(now)
	return json.Marshal(lease)
}

// writeLease renews a Lease, or creates it if it is missing.
func writeLease(ctx context.Context, local kube.API, key kube.Key, body []byte) error {
	_, err := local.Do(ctx, kube.Request{Method: http.MethodPatch, Path: object.Leases.Path(key), Body: body})
	if !kube.HasCode(err, http.StatusNotFound) {
		return err
	}
	collection := object.Leases.Path(kube.Key{Namespace: key.Namespace})
	_, err = local.Do(ctx, kube.Request{Method: http.MethodPost, Path: collection, Body: body})
	return err
}
