package election

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/kube"
)

func getLease(ctx context.Context, api kube.API, key kube.Key) (lease proposal.Lease, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := api.Do(ctx, kube.Request{Path: proposal.LeasePath(key)})
	if err == nil {
		err = json.Unmarshal(body, &lease)
	}
	return lease, err
}

// writeLease fails with a conflict if the Lease is no longer the one that was read.
func writeLease(ctx context.Context, api kube.API, key kube.Key, read proposal.Lease, holder string, claims bool) error {
	var patch proposal.Lease
	patch.Metadata.ResourceVersion = read.Metadata.ResourceVersion
	patch.Metadata.Annotations = map[string]string{proposal.ClaimAnnotation: strconv.FormatBool(claims)}
	patch.Spec.Holder, patch.Spec.Seconds, patch.Spec.Renewed = holder, int(leaseDuration.Seconds()), metav1.NowMicro()
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = api.Do(ctx, kube.Request{Method: http.MethodPatch, Path: proposal.LeasePath(key), Body: body})
	return err
}

// sighting judges a Lease by when we saw it change, so clocks need not agree.
type sighting struct {
	lease   proposal.Lease
	changed time.Time
}

func (s *sighting) update(lease proposal.Lease) {
	if s.changed.IsZero() || lease.Spec.Holder != s.lease.Spec.Holder || !lease.Spec.Renewed.Equal(&s.lease.Spec.Renewed) {
		s.changed = time.Now()
	}
	s.lease = lease
}

func (s *sighting) held() bool {
	return s.lease.Spec.Holder != "" && time.Since(s.changed) < leaseDuration
}
