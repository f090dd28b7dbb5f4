package report

import (
	"fmt"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
)

// WhyUnchecked says why a failure of a host's application would go unnoticed in some cluster, or returns "".
// A connect to its gateway does not count, unless a policy says that this is its health check.
func WhyUnchecked(host *result.Host) string {
	for _, site := range host.Sites {
		if !site.Checked {
			return "nothing checks its application in cluster " + site.Cluster
		}
		for _, reading := range site.Readings {
			if reading.IsUnchecked() {
				return fmt.Sprintf("its policy's health check gives no verdict in cluster %s, because that of %s %s",
					site.Cluster, dnsutil.Display(reading.Probe.Request.Address), reading.TurnedAway)
			}
		}
	}
	return ""
}
