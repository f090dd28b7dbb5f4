package slips

import (
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

func (f *finder) checkAnnotations() {
	for host := range f.decisions.Hosts() {
		for site, source := range host.Sources() {
			if len(source.Drain) > 0 {
				f.checkGroups(site.Cluster, "annotation "+object.DrainAnnotation+" on DNSRecord "+source.Key.String(), source.Drain)
			}
			if len(source.Priority) > 0 {
				where := "annotation " + object.PriorityAnnotation + " on DNSRecord " + source.Key.String()
				f.checkPriority(site.Cluster, where, source.Priority)
				f.checkIsInForce(host, site, source, where)
			}
		}
	}
}

// checkIsInForce reports a priority annotation that loses to a different one.
func (f *finder) checkIsInForce(host *result.Host, site result.Site, source result.Source, where string) {
	inForce := f.decisions.Scope(site.Scope).Decision.Priority
	if !samePriority(source.Priority, inForce) {
		f.report(result.PriorityConflict, site.Cluster, "%s is %s, but another record's is in force for %s: %s",
			where, showPriority(source.Priority), dnsutil.Display(host.Name), showPriority(inForce))
	}
}
