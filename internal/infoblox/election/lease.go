package election

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/kube"
)

// claimAnnotation is "true" while the holder writes, or waits to.
const claimAnnotation = "activegroups/writing"

// Path returns a Lease's URL path.
func Path(key kube.Key) string {
	return "/apis/coordination.k8s.io/v1/namespaces/" + key.Namespace + "/leases/" + key.Name
}

// Lease is the part of a Kubernetes Lease that is used.
type Lease struct {
	Metadata struct {
		ResourceVersion string            `json:"resourceVersion"`
		Annotations     map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Holder  string           `json:"holderIdentity"`
		Seconds int              `json:"leaseDurationSeconds"`
		Renewed metav1.MicroTime `json:"renewTime"`
	} `json:"spec"`
}

// Claims reports whether the holder, if it is alive, writes or waits to.
func (l Lease) Claims() bool {
	return l.Spec.Holder != "" && l.Metadata.Annotations[claimAnnotation] == "true"
}

func getLease(ctx context.Context, api kube.API, key kube.Key) (lease Lease, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := api.Do(ctx, kube.Request{Path: Path(key)})
	if err == nil {
		err = json.Unmarshal(body, &lease)
	}
	return lease, err
}

// writeLease fails with a conflict if the Lease is no longer the one that was read.
func writeLease(ctx context.Context, api kube.API, key kube.Key, read Lease, holder string, claims bool) error {
	var patch Lease
	patch.Metadata.ResourceVersion = read.Metadata.ResourceVersion
	patch.Metadata.Annotations = map[string]string{claimAnnotation: strconv.FormatBool(claims)}
	patch.Spec.Holder, patch.Spec.Seconds, patch.Spec.Renewed = holder, int(leaseDuration.Seconds()), metav1.NowMicro()
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = api.Do(ctx, kube.Request{Method: http.MethodPatch, Path: Path(key), Body: body})
	return err
}

// sighting judges a Lease by when we saw it change, so clocks need not agree.
type sighting struct {
	lease   Lease
	changed time.Time
}

func (s *sighting) update(lease Lease) {
	if s.changed.IsZero() || lease.Spec.Holder != s.lease.Spec.Holder || !lease.Spec.Renewed.Equal(&s.lease.Spec.Renewed) {
		s.changed = time.Now()
	}
	s.lease = lease
}

func (s *sighting) held() bool {
	return s.lease.Spec.Holder != "" && time.Since(s.changed) < leaseDuration
}
