package fleet

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/roles"
	"example.com/coredns-activegroups/internal/view/report"
)

// ReadHistory merges the clusters' stored histories, and names the clusters
// that have no ConfigMap for one. A cluster whose history cannot be read gets an Err.
func (f *Fleet) ReadHistory(ctx context.Context) (merged report.History, without []string) {
	var mu sync.Mutex
	stored := map[*Cluster]report.History{}
	f.Each(func(c *Cluster) error {
		configMap, err := report.GetHistoryConfigMap(ctx, c.API, f.ServerNamespace)
		switch {
		case kube.HasCode(err, http.StatusNotFound):
			return nil
		case kube.HasCode(err, http.StatusForbidden):
			return fmt.Errorf("forbidden: you need `get` on the ConfigMap %s in the namespace %s (%s)",
				report.HistoryConfigMapName, f.ServerNamespace, roles.Allows(roles.Reader))
		case err != nil:
			return err
		}
		entries, err := configMap.Entries()
		mu.Lock()
		defer mu.Unlock()
		stored[c] = entries
		return err
	})
	for _, c := range f.Reachable() {
		entries, found := stored[c]
		if !found {
			without = append(without, c.Name)
		}
		merged, _ = merged.Merge(entries, new(report.MergeProgress))
	}
	return merged, without
}
