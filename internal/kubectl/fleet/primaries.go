package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Each primary writes an entry into the status of every other cluster's source records, and
// has to let go of it before the record can be deleted. One that has departed never does.

// PrimaryIDs returns the names of the clusters that were read, by the ID with which each signs its entries.
// With an error, it returns those that it found.
func (f *Fleet) PrimaryIDs(ctx context.Context) (names map[string]string, err error) {
	names = map[string]string{}
	for _, c := range f.Reachable() {
		system, getErr := c.Core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		if getErr != nil {
			err = fmt.Errorf("%s: %w", c.Name, getErr)
			continue
		}
		names[string(system.UID)] = c.Name
	}
	return names, err
}

// Leftover is a record's entries from primaries that have departed.
type Leftover struct {
	Cluster *Cluster
	Record  *Record
	IDs     []string
}

// Leftovers returns the entries that are from none of the fleet's clusters.
func (f *Fleet) Leftovers(ctx context.Context) ([]Leftover, error) {
	if !f.Complete() {
		return nil, errors.New("it takes every cluster that stays, in --contexts and readable")
	}
	present, err := f.PrimaryIDs(ctx)
	if err != nil {
		return nil, err
	}
	var leftovers []Leftover
	for _, c := range f.Clusters {
		for _, record := range c.Records {
			leftover := Leftover{Cluster: c, Record: record}
			for _, primary := range record.Primaries {
				if _, isPresent := present[primary.ClusterID]; !isPresent {
					leftover.IDs = append(leftover.IDs, primary.ClusterID)
				}
			}
			if len(leftover.IDs) > 0 {
				leftovers = append(leftovers, leftover)
			}
		}
	}
	return leftovers, nil
}

// Patch returns the merge patch for the record's status that removes the entries.
func (l Leftover) Patch() json.RawMessage {
	entries := map[string]*struct{}{}
	for _, id := range l.IDs {
		entries[id] = nil
	}
	encoded, _ := json.Marshal(entries) // strings and nulls always marshal
	return fmt.Appendf(nil, `{"status":{"remoteRecordStatuses":%s}}`, encoded)
}

// Clear removes the entries. The last of them may be all that a Terminating record has waited for.
func (l Leftover) Clear(ctx context.Context) error {
	err := kube.Patch(ctx, l.Cluster.API, object.Records.Path(l.Record.Key)+"/status", l.Patch())
	if err != nil && !kube.HasCode(err, http.StatusNotFound) {
		return fmt.Errorf("DNSRecord %s in %s: %w", l.Record.Key, l.Cluster.Name, err)
	}
	return nil
}

// hasLetGo reports whether an operator's conditions say that it has removed a deleted record's endpoints.
func hasLetGo(conditions []metav1.Condition) bool {
	return !slices.ContainsFunc(conditions, func(c metav1.Condition) bool { return c.Type == "Ready" && c.Reason != "ProviderEndpointsRemoved" })
}
