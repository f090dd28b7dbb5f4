// Package rdata turns the targets of an endpoint into DNS records. Admission uses
// it to refuse targets that cannot be read, and the zone to build its answers. To
// support another record type, add its parser to this package.
package rdata

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// parser makes a record from the text of one target.
type parser func(header dns.RR_Header, target string) (dns.RR, error)

// parsers has every supported type but TXT, whose targets make one record together.
var parsers = map[string]parser{
	"A":     parseA,
	"AAAA":  parseAAAA,
	"CAA":   parseCAA,
	"CNAME": parseCNAME,
	"MX":    parseMX,
	"NS":    parseNS,
	"SRV":   parseSRV,
}

// Parse returns the records for an endpoint's targets, in their order, with a TTL of 0.
func Parse(name, rrtype string, targets []string) ([]dns.RR, error) {
	header := dnsutil.Header(name, dns.StringToType[rrtype], 0)
	if header.Rrtype == dns.TypeTXT {
		return []dns.RR{makeTXT(header, targets)}, nil
	}
	parse := parsers[rrtype]
	if parse == nil {
		return nil, fmt.Errorf("the type is not one of %s", supportedTypes())
	}
	records := make([]dns.RR, len(targets))
	for i, target := range targets {
		rr, err := parse(header, target)
		if err != nil {
			return nil, err
		}
		records[i] = rr
	}
	return records, nil
}

func supportedTypes() string {
	types := append(slices.Collect(maps.Keys(parsers)), "TXT")
	slices.Sort(types)
	last := len(types) - 1
	return strings.Join(types[:last], ", ") + " and " + types[last]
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
