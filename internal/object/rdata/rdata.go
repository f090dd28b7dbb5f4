// Package rdata turns the targets of an endpoint into DNS records. Admission uses
// it to refuse targets that cannot be read, and the zone to build its answers. A
// type that needs more than the zone-file syntax gets its own parser here.
package rdata

import (
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// parser makes a record from the text of one target.
type parser func(header dns.RR_Header, target string) (dns.RR, error)

// parsers has the types whose targets are not read as in a zone file, or are checked more strictly.
var parsers = map[uint16]parser{
	dns.TypeA:     parseA,
	dns.TypeAAAA:  parseAAAA,
	dns.TypeCAA:   parseCAA,
	dns.TypeCNAME: parseCNAME,
	dns.TypeDNAME: parseDNAME,
	dns.TypeMX:    parseMX,
	dns.TypeNS:    parseNS,
	dns.TypeSRV:   parseSRV,
	dns.TypeTXT:   parseTXT,
}

func parseTarget(name string, rrtype uint16, target string) (dns.RR, error) {
	header := dnsutil.Header(name, rrtype, 0)
	if parse := parsers[rrtype]; parse != nil {
		return parse(header, target)
	}
	return parseAsInZoneFile(header, target)
}

// Parse returns the records for an endpoint's targets, in their order, with a TTL of 0.
func Parse(name, typeName string, targets []string) ([]dns.RR, error) {
	rrtype, err := parseType(typeName)
	if err != nil {
		return nil, err
	}
	if MakesOneRecord(name, typeName) {
		return []dns.RR{makeTXT(dnsutil.Header(name, rrtype, 0), targets)}, nil
	}
	records := make([]dns.RR, len(targets))
	for i, target := range targets {
		records[i], err = parseTarget(name, rrtype, target)
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

// MakesOneRecord reports whether an endpoint's targets are the strings of one TXT
// record, as in Kuadrant's plugin. An ACME server joins a record's strings
// together, so each token of a challenge needs a record of its own (RFC 8555, 8.4).
func MakesOneRecord(name, typeName string) bool {
	return typeName == "TXT" && !strings.HasPrefix(name, "_acme-challenge.")
}

// Size returns how many bytes a record adds to the answer for its name and type.
// It is 0 for a CNAME: a reply has only one of a name's CNAMEs, so they do not add up.
func Size(rr dns.RR) int {
	header := rr.Header()
	if header.Rrtype == dns.TypeCNAME {
		return 0
	}
	// A reply spells the name out once, and each record points to it.
	const pointerSize = 2
	nameSize := len(header.Name) + 1
	return dns.Len(rr) - nameSize + pointerSize
}
