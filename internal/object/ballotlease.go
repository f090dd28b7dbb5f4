package object

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/kube"
)

// ReadBallot returns a cluster's ballot, or nil if it has none. It returns last, which may be nil, if that is still current.
//
// A watch cannot show that it has missed nothing, so ballots are not watched. A list with no
// resourceVersion is never older than its request, and needs no more rights than a peer has.
func ReadBallot(ctx context.Context, api kube.API, namespace string, last *Ballot) (*Ballot, error) {
	query := url.Values{"fieldSelector": {"metadata.name=" + BallotName}}
	body, err := api.Do(ctx, kube.Request{Path: Leases.Path(kube.Key{Namespace: namespace}), Query: query})
	if err != nil {
		return nil, err
	}
	var list struct {
		Items []kube.Header `json:"items"`
	}
	if err := json.Unmarshal(body, &list); err != nil || len(list.Items) == 0 {
		return nil, err
	}
	if last != nil && last.ResourceVersion == list.Items[0].Metadata.ResourceVersion {
		return last, nil
	}
	ballot, err := ParseBallot(&list.Items[0])
	if err != nil {
		return nil, fmt.Errorf("Lease %s/%s is not a valid ballot: %w", namespace, BallotName, err) //nolint:staticcheck // Lease is a kind's name
	}
	return ballot, nil
}

// WriteBallot stores a ballot. The API server refuses it with a conflict if the Lease has changed since it was read.
func WriteBallot(ctx context.Context, api kube.API, namespace string, ballot *Ballot) error {
	annotations, err := ballot.Annotations()
	if err != nil {
		return err
	}
	lease := metav1.PartialObjectMetadata{
		ObjectMeta: metav1.ObjectMeta{Name: BallotName, ResourceVersion: ballot.ResourceVersion, Annotations: annotations},
	}
	request := kube.Request{Method: http.MethodPatch, Path: Leases.Path(kube.Key{Namespace: namespace, Name: BallotName})}
	if ballot.ResourceVersion == "" {
		request = kube.Request{Method: http.MethodPost, Path: Leases.Path(kube.Key{Namespace: namespace})}
	}
	if request.Body, err = json.Marshal(lease); err != nil {
		return err
	}
	_, err = api.Do(ctx, request)
	return err
}
