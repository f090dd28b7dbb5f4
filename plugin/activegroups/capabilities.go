package activegroups

import (
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
)

// capabilities returns the record that says which kinds of rule this server reads in its own cluster.
// The command line asks for it before it relies on one. It has no TTL, so that the answer is this server's own.
func capabilities(latest *result.Result, name string) *dns.HINFO {
	local, _ := latest.Cluster(latest.LocalCluster) // a result without it reads nothing
	kinds := make([]string, len(local.Reads))
	for i, kind := range local.Reads {
		kinds[i] = string(kind)
	}
	return &dns.HINFO{
		Hdr: dnsutil.Header(name, dns.TypeHINFO, 0),
		Cpu: pluginName,
		Os:  "reads=" + strings.Join(kinds, ","),
	}
}
