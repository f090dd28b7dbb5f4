package zone

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
)

const (
	// MaxTargets and maxBytes keep what is answered together within a TCP reply.
	MaxTargets = 1000
	maxBytes   = 32 << 10
)

// routing is how a branch is picked. The later kind wins where a name mixes them.
type routing uint8

const (
	plain routing = iota
	byGeo
	byWeight
)

// parsed is an endpoint that is fit to serve. Its records have no TTL yet.
type parsed struct {
	name    string
	rrtype  uint16
	ttl     uint32
	routing routing
	weight  float32
	geo     string
	setID   string
	targets []target
}

type target struct {
	value string
	rr    dns.RR
	rank  steering.Rank
}

func parseEndpoint(e api.Endpoint, origin string) (parsed, error) {
	p := parsed{name: e.Name, rrtype: dns.StringToType[e.Type]}
	if err := dnsutil.CheckName(e.Name); err != nil {
		return p, err
	}
	switch {
	case !dnsutil.Within(e.Name, origin):
		return p, fmt.Errorf("the name is outside the zone %s", origin)
	case len(e.Targets) == 0:
		return p, errors.New("it has no target")
	case len(e.Targets) > MaxTargets:
		return p, fmt.Errorf("it has %d targets, and the limit is %d", len(e.Targets), MaxTargets)
	case e.TTL < 0 || e.TTL > math.MaxInt32:
		return p, fmt.Errorf("the TTL %d is out of range", e.TTL)
	case p.rrtype == dns.TypeNS && strings.HasPrefix(e.Name, "*."):
		return p, errors.New("a wildcard cannot be delegated") // RFC 4592, 4.2
	}
	p.ttl = uint32(e.TTL)
	if err := p.parseRouting(e.Routing); err != nil {
		return p, err
	}

	header := dnsutil.Header(e.Name, p.rrtype, 0)
	if p.rrtype == dns.TypeTXT {
		p.targets = []target{parseTXT(header, e.Targets)}
		return p, checkSize(p.targets)
	}
	for _, value := range e.Targets {
		rr, err := parseTarget(header, value)
		if err != nil {
			return p, err
		}
		if !e.LeadsToAddress() {
			value = strings.TrimPrefix(rr.String(), header.String())
		}
		p.targets = append(p.targets, target{value: value, rr: rr})
	}
	return p, checkSize(p.targets)
}

// checkSize rejects targets that are too much for one answer.
func checkSize(targets []target) error {
	if len(targets) > MaxTargets {
		return fmt.Errorf("it is over the limit of %d targets", MaxTargets)
	}
	size := 0
	for _, t := range targets {
		// A reply has one of a name's CNAMEs, and spells the name out only once.
		if header := t.rr.Header(); header.Rrtype != dns.TypeCNAME {
			size += dns.Len(t.rr) - len(header.Name) + 1
		}
	}
	if size > maxBytes {
		return fmt.Errorf("it is over the limit of %d bytes", maxBytes)
	}
	return nil
}

func (p *parsed) parseRouting(r api.Routing) error {
	// A delegation or the zone's own NS set must be the same for every client.
	if p.rrtype == dns.TypeNS {
		return nil
	}
	switch {
	case r.Weight != "":
		weight, err := strconv.ParseUint(r.Weight, 10, 64)
		if err != nil {
			return fmt.Errorf("the weight %.40q is not a whole number of zero or more", r.Weight)
		}
		p.routing, p.weight, p.setID = byWeight, float32(weight), r.SetID
	case r.Geo != "":
		p.routing, p.geo = byGeo, r.Geo
	}
	return nil
}

func isGeoCode(geo string) bool {
	code := strings.TrimPrefix(geo, continentPrefix)
	return geo == anyRegion || len(code) == 2 && strings.Trim(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// parseTXT makes one record with a string for each target, as Kuadrant's plugin does.
func parseTXT(header dns.RR_Header, targets []string) target {
	rr := &dns.TXT{Hdr: header}
	for _, text := range targets {
		rr.Txt = append(rr.Txt, dnsutil.TXTStrings(text)...)
	}
	return target{value: strings.Join(targets, "\x00"), rr: rr}
}

func parseTarget(header dns.RR_Header, value string) (dns.RR, error) {
	switch header.Rrtype {
	case dns.TypeA:
		if ip, err := netip.ParseAddr(value); err == nil && ip.Is4() {
			return &dns.A{Hdr: header, A: ip.AsSlice()}, nil
		}
		return nil, fmt.Errorf("%.80q is not an IPv4 address", dnsutil.Display(value))
	case dns.TypeAAAA:
		if ip, err := netip.ParseAddr(value); err == nil && ip.Is6() && !ip.Is4In6() && ip.Zone() == "" {
			return &dns.AAAA{Hdr: header, AAAA: ip.AsSlice()}, nil
		}
		return nil, fmt.Errorf("%.80q is not an IPv6 address", dnsutil.Display(value))
	case dns.TypeCNAME:
		name, err := parseName(value)
		return &dns.CNAME{Hdr: header, Target: name}, err
	case dns.TypeNS:
		name, err := parseName(value)
		return &dns.NS{Hdr: header, Ns: name}, err
	case dns.TypeMX:
		numbers, name, err := parseService(value, "PREFERENCE HOST")
		return &dns.MX{Hdr: header, Preference: numbers[0], Mx: name}, err
	case dns.TypeSRV:
		numbers, name, err := parseService(value, "PRIORITY WEIGHT PORT HOST")
		return &dns.SRV{Hdr: header, Priority: numbers[0], Weight: numbers[1], Port: numbers[2], Target: name}, err
	case dns.TypeCAA:
		return parseCAA(header, value)
	}
	return nil, errors.New("the type is not one of A, AAAA, CAA, CNAME, MX, NS, SRV and TXT")
}

func parseName(value string) (string, error) {
	if _, err := netip.ParseAddr(value); err == nil {
		return "", fmt.Errorf("%.80q is an address, not a name", value)
	}
	name := dnsutil.Canonical(value)
	return name, dnsutil.CheckName(name)
}

// parseService reads numbers followed by a host, which may be "." for "no
// service" (RFC 7505, RFC 2782).
func parseService(value, form string) (numbers [3]uint16, name string, err error) {
	fields := strings.Fields(value)
	if len(fields) != strings.Count(form, " ")+1 {
		return numbers, "", fmt.Errorf("%.80q is not %s", value, form)
	}
	for i, field := range fields[:len(fields)-1] {
		n, err := strconv.ParseUint(field, 10, 16)
		if err != nil {
			return numbers, "", fmt.Errorf("%.80q is not %s", value, form)
		}
		numbers[i] = uint16(n)
	}
	if name = fields[len(fields)-1]; name != "." {
		name, err = parseName(name)
	}
	return numbers, name, err
}

// parseCAA does not use the zone-file parser, to which a target could give directives.
func parseCAA(header dns.RR_Header, value string) (dns.RR, error) {
	flags, rest, _ := strings.Cut(strings.TrimSpace(value), " ")
	tag, text, hasText := strings.Cut(strings.TrimSpace(rest), " ")
	flag, err := strconv.ParseUint(flags, 10, 8)
	tag, text = strings.ToLower(tag), strings.Trim(strings.TrimSpace(text), `"`)
	if err != nil || !hasText || len(tag) > 15 || strings.Trim(tag, "abcdefghijklmnopqrstuvwxyz0123456789") != "" || len(text) > 500 {
		return nil, fmt.Errorf(`%.80q is not FLAGS TAG "VALUE"`, value)
	}
	return &dns.CAA{Hdr: header, Flag: uint8(flag), Tag: tag, Value: strings.ReplaceAll(text, `\`, `\\`)}, nil
}
