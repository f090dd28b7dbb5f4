package write

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/kube"
)

// statusKind is a kind of object whose status is an S.
type statusKind[S any] struct {
	name       string
	collection kube.Collection
	conditions func(*S) *[]metav1.Condition
}

// storedObject leaves the spec as it came, because an object whose spec cannot be read needs a status too.
type storedObject[S any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            json.RawMessage   `json:"spec"`
	Status          S                 `json:"status"`
}

// store writes the status for one generation of an object, unless the object has it already.
// The API server refuses the write with a conflict if the object has changed since it was read.
func (k statusKind[S]) store(ctx context.Context, local kube.API, key kube.Key, generation int64, status S) (written bool, err error) {
	path := k.collection.Path(key) + "/status"
	body, err := local.Do(ctx, kube.Request{Path: path})
	if err != nil {
		return false, err
	}
	var stored storedObject[S]
	if err := json.Unmarshal(body, &stored); err != nil {
		return false, err
	}
	if stored.Metadata.Generation != generation {
		// The watch is about to bring the other generation, and that gets a status of its own.
		return false, nil
	}
	conditions := k.conditions(&status)
	*conditions = withTransitionTimes(*conditions, *k.conditions(&stored.Status))
	if equality.Semantic.DeepEqual(status, stored.Status) {
		return false, nil
	}

	stored.Status = status
	body, err = json.Marshal(stored)
	if err != nil {
		return false, err
	}
	_, err = local.Do(ctx, kube.Request{Method: http.MethodPut, Path: path, Body: body})
	return err == nil, err
}

// withTransitionTimes returns a copy of conditions. Each has its stored time, or the present one if its status is new.
func withTransitionTimes(conditions, stored []metav1.Condition) []metav1.Condition {
	timed := slices.Clone(conditions)
	for i, condition := range timed {
		timed[i].LastTransitionTime = metav1.Now()
		if old := meta.FindStatusCondition(stored, condition.Type); old != nil && old.Status == condition.Status {
			timed[i].LastTransitionTime = old.LastTransitionTime
		}
	}
	return timed
}
