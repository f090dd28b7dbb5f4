package write

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

var errNewerLatch = errors.New("the stored one has a newer format, which this server leaves alone")

// anyLatch is what a FailoverLatch has in every format.
type anyLatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Version int32 `json:"version"`
	} `json:"spec"`
}

// storeLatch writes a latch, unless the stored one is as good. It reads that first, because the watch
// may be behind. The API server refuses the write with a conflict if the object has changed since.
func storeLatch(ctx context.Context, local kube.API, key kube.Key, scope string, latch *object.LatchSpec) (written bool, err error) {
	obj := object.LatchObject(key.Namespace, scope, latch)
	body, err := local.Do(ctx, kube.Request{Path: object.Latches.Path(key)})
	if kube.HasCode(err, http.StatusNotFound) {
		return sendLatch(ctx, local, http.MethodPost, kube.Key{Namespace: key.Namespace}, obj)
	}
	if err != nil {
		return false, err
	}

	var header anyLatch
	if err := json.Unmarshal(body, &header); err != nil {
		return false, err
	}
	if header.Spec.Version > v1alpha1.LatchVersion {
		return false, errNewerLatch
	}
	stored, err := object.Latches.Decode(body)
	if err != nil {
		return false, err
	}
	// No server obeys a latch that is refused, so any other is better.
	if stored.Refusal == "" && !latch.Beats(&stored.Spec) {
		return false, nil
	}
	obj.ObjectMeta = header.Metadata
	return sendLatch(ctx, local, http.MethodPut, key, obj)
}

func sendLatch(ctx context.Context, local kube.API, method string, key kube.Key, obj *v1alpha1.FailoverLatch) (written bool, err error) {
	body, err := json.Marshal(obj)
	if err != nil {
		return false, err
	}
	_, err = local.Do(ctx, kube.Request{Method: method, Path: object.Latches.Path(key), Body: body})
	return err == nil, err
}
