package zone

import (
	"fmt"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// A DNAME redirects all the names below its own (RFC 6672). No name may exist
// there. If one does, it is the DNAME that is left out, so that it cannot take a host away.

// noteDNAME keeps Zone.dnames in step with a name's new node, which is nil if the name has gone.
func (z *Zone) noteDNAME(name string, n *node) {
	before := len(z.dnames)
	if n != nil && len(n.ofType(dns.TypeDNAME)) > 0 {
		z.dnames[name] = struct{}{}
	} else {
		delete(z.dnames, name)
	}
	if len(z.dnames) != before {
		z.dnamesChanged = true
	}
}

// checkDNAMEs returns version.dnames, and reports each DNAME that has just got names below it.
func (z *Zone) checkDNAMEs() map[string]bool {
	if len(z.dnames) == 0 {
		return nil
	}
	if !z.dnamesChanged {
		return z.versions.newest.Load().dnames
	}
	z.dnamesChanged = false
	served := make(map[string]bool, len(z.dnames))
	for name := range z.dnames {
		served[name] = z.namesBelow[name] == 0
		if !served[name] && !z.isBlockedDNAME(name) {
			z.report(Problem{Text: fmt.Sprintf("the DNAME at %q is skipped: there are names below it", dnsutil.Display(name))})
		}
	}
	return served
}

func (z *Zone) isBlockedDNAME(name string) bool {
	served, known := z.versions.newest.Load().dnames[name]
	return known && !served
}

// Redirects reports whether a name in the zone is below a DNAME.
func (s Snapshot) Redirects(name string) bool {
	for len(s.version.dnames) > 0 && name != s.SOA.Hdr.Name {
		name = dnsutil.Parent(name)
		if s.version.dnames[name] {
			return true
		}
	}
	return false
}

// dnameAt returns the DNAME that a name serves, or nil.
func (z *Zone) dnameAt(owner string, n *node) *dns.DNAME {
	records := n.recordsOf(dns.TypeDNAME)
	if len(records) == 0 || z.isBlockedDNAME(owner) {
		return nil
	}
	return records[0].(*dns.DNAME)
}

// redirect adds a DNAME and the CNAME that it makes for name. It returns that CNAME if it is to be followed.
func (q *query) redirect(name string, dname *dns.DNAME) (alias *branch) {
	q.add(dname.Hdr.Name, []dns.RR{dname})
	target := strings.TrimSuffix(name, dname.Hdr.Name) + dname.Target
	if _, fits := dns.IsDomainName(target); !fits {
		q.Rcode = dns.RcodeYXDomain
		return nil
	}
	cname := &dns.CNAME{Hdr: dnsutil.Header(name, dns.TypeCNAME, dname.Hdr.Ttl), Target: target}
	q.Answer = append(q.Answer, cname)
	if q.qtype == dns.TypeCNAME {
		return nil
	}
	return &branch{rrtype: dns.TypeCNAME, records: []dns.RR{cname}}
}
