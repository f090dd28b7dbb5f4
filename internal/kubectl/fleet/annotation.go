package fleet

import (
	"context"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// annotation returns a drain annotation with the change made. It drops entries
// that would make the servers ignore the whole of it.
func (d Drain) annotation(old string) string {
	groups := slices.DeleteFunc(object.SplitGroups(old), func(group string) bool {
		return group == d.Group || object.CheckGroup(group) != nil
	})
	if d.Drained {
		groups = append(groups, d.Group)
	}
	slices.Sort(groups)
	return strings.Join(groups, ",")
}

// annotateModel makes the change to the hosts' sources in m. It returns the sources that changed, by cluster.
func (d Drain) annotateModel(f *Fleet, m *model.Model, hosts []Host) map[string][]kube.Key {
	annotations := map[*object.Record]string{}
	for _, c := range f.Reachable() {
		for _, record := range c.Records {
			annotations[record.Record] = record.DrainAnnotation
		}
	}
	changed := map[string][]kube.Key{}
	for _, host := range hosts {
		for site, source := range host.Sources() {
			old := annotations[source.Record]
			text := d.annotation(old)
			if text == old {
				continue
			}
			record := *source.Record
			record.Drain = object.SplitGroups(text)
			m.SetRecord(site.Cluster, record.Key, &record)
			changed[site.Cluster] = append(changed[site.Cluster], record.Key)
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
