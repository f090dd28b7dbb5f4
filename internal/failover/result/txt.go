package result

import (
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/object"
)

// TXTAt returns a new copy of the record at a canonical name, or nil.
func TXTAt(decisions Decisions, name string, ttl uint32) *dns.TXT {
	scopeName, hasPrefix := strings.CutPrefix(name, object.ActiveGroupsPrefix)
	if !hasPrefix {
		return nil
	}
	scope := decisions.Scope(scopeName)
	if scope == nil {
		return nil
	}
	return txtRecord(name, scope, ttl)
}

// TXTOf returns the record of one scope.
func TXTOf(scope *Scope, ttl uint32) *dns.TXT {
	return txtRecord(object.ActiveGroupsPrefix+scope.Name, scope, ttl)
}

// TXTSerial returns the time at which a record last changed, as an SOA serial.
func TXTSerial(decisions Decisions) uint32 {
	return uint32(decisions.SetsChangedAt.Unix()) //nolint:gosec // fits until 2106
}

func txtRecord(name string, scope *Scope, ttl uint32) *dns.TXT {
	text := "version=1;groups=" + strings.Join(scope.Decision.Active, "&&")
	return &dns.TXT{Hdr: dnsutil.Header(name, dns.TypeTXT, ttl), Txt: dnsutil.TXTStrings(text)}
}
