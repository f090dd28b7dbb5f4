package fleet

import (
	"context"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// annotation returns a drain annotation with the change made. It drops entries
// that would make the servers ignore the whole of it.
func (d Drain) annotation(old string) string {
	groups := slices.DeleteFunc(object.SplitGroups(object.AsTyped(old)), func(group string) bool {
		return strings.EqualFold(group, d.Group) || object.CheckGroup(group) != nil
	})
	if d.Drained {
		groups = append(groups, d.Group)
	}
	slices.Sort(groups)
	return strings.Join(groups, ",")
}

// recordsToAnnotate returns, by cluster, the hosts' sources whose annotation the change alters.
func (d Drain) recordsToAnnotate(hosts Hosts) map[string][]kube.Key {
	changed := map[string][]kube.Key{}
	for _, host := range hosts {
		for _, s := range host.sources {
			if d.annotation(s.DrainAnnotation) != s.DrainAnnotation {
				changed[s.cluster.Name] = append(changed[s.cluster.Name], s.Key)
			}
		}
	}
	return changed
}

// annotate edits the annotation that the record has now, so that someone else's drain is not lost.
func (d Drain) annotate(ctx context.Context, c *Cluster, key kube.Key) error {
	return retryConflicts(func() error {
		return kube.EditAnnotation(ctx, c.API, object.Records.Path(key), object.DrainAnnotation, d.annotation)
	})
}
