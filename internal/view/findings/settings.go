package findings

import (
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// inCorefiles finds the slips in this server's Corefile, and in the priorities that the others publish.
func (s *Survey) inCorefiles() []finding {
	const where = "the Corefile's `priority`"
	local, own := s.latest.LocalCluster, s.latest.Policy.Priority
	found := slices.Concat(s.groups.inPriority(local, where, own), s.groups.unknown(local, "the Corefile's `drain`", s.latest.Policy.Drain))
	for _, cluster := range s.latest.Clusters {
		for _, priority := range cluster.Priorities {
			found = append(found, s.groups.inPriority(cluster.Name, where, priority)...)
			if !samePriority(own, priority) {
				text := fmt.Sprintf("%s is %s, but that of %s is %s, so their name servers can send clients to different clusters",
					where, showPriority(priority), local, showPriority(own))
				found = append(found, finding{kind: PriorityConflict, cluster: cluster.Name, text: text})
			}
		}
	}
	return found
}

// inAnnotations finds the slips on a host's source records.
func (s *Survey) inAnnotations(host *result.Host) []finding {
	var found []finding
	for site, source := range host.Sources() {
		if len(source.Drain) > 0 {
			where := "annotation " + object.DrainAnnotation + " on DNSRecord " + source.Key.String()
			found = append(found, s.groups.unknown(site.Cluster, where, source.Drain)...)
		}
		if len(source.Priority) == 0 {
			continue
		}
		where := "annotation " + object.PriorityAnnotation + " on DNSRecord " + source.Key.String()
		found = append(found, s.groups.inPriority(site.Cluster, where, source.Priority)...)
		_, isRefused := s.groups.roster.ReadPriority(source.Priority)
		if inForce := s.latest.Scope(site.Scope).Decision.Priority; !isRefused && !samePriority(source.Priority, inForce) {
			text := fmt.Sprintf("%s is %s, but another record's is in force for %s: %s",
				where, showPriority(source.Priority), dnsutil.Display(host.Name), showPriority(inForce))
			found = append(found, finding{kind: PriorityConflict, cluster: site.Cluster, text: text})
		}
	}
	return found
}
