package rdata

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// parseA makes an AAAA record of an IPv6 address, because the operator's builder
// puts all of a gateway's addresses into one A endpoint.
func parseA(header dns.RR_Header, target string) (dns.RR, error) {
	ip, err := netip.ParseAddr(target)
	if err == nil && isPlainIPv6(ip) {
		header.Rrtype = dns.TypeAAAA
		return parseAAAA(header, target)
	}
	if err != nil || !ip.Is4() {
		return nil, fmt.Errorf("%.80q is not an IPv4 address", dnsutil.Display(target))
	}
	return &dns.A{Hdr: header, A: ip.AsSlice()}, nil
}

func parseAAAA(header dns.RR_Header, target string) (dns.RR, error) {
	ip, err := netip.ParseAddr(target)
	if err != nil || !isPlainIPv6(ip) {
		return nil, fmt.Errorf("%.80q is not an IPv6 address", dnsutil.Display(target))
	}
	return &dns.AAAA{Hdr: header, AAAA: ip.AsSlice()}, nil
}

func isPlainIPv6(ip netip.Addr) bool { return ip.Is6() && !ip.Is4In6() && ip.Zone() == "" }

func parseCNAME(header dns.RR_Header, target string) (dns.RR, error) {
	name, err := parseName(target)
	return &dns.CNAME{Hdr: header, Target: name}, err
}

func parseDNAME(header dns.RR_Header, target string) (dns.RR, error) {
	name, err := parseName(target)
	return &dns.DNAME{Hdr: header, Target: name}, err
}

func parseNS(header dns.RR_Header, target string) (dns.RR, error) {
	name, err := parseName(target)
	return &dns.NS{Hdr: header, Ns: name}, err
}

func parseMX(header dns.RR_Header, target string) (dns.RR, error) {
	numbers, host, err := parseNumbersAndHost(target, "PREFERENCE HOST")
	if err != nil {
		return nil, err
	}
	return &dns.MX{Hdr: header, Preference: numbers[0], Mx: host}, nil
}

func parseSRV(header dns.RR_Header, target string) (dns.RR, error) {
	numbers, host, err := parseNumbersAndHost(target, "PRIORITY WEIGHT PORT HOST")
	if err != nil {
		return nil, err
	}
	return &dns.SRV{Hdr: header, Priority: numbers[0], Weight: numbers[1], Port: numbers[2], Target: host}, nil
}

func parseTXT(header dns.RR_Header, target string) (dns.RR, error) {
	return makeTXT(header, []string{target}), nil
}

func makeTXT(header dns.RR_Header, targets []string) dns.RR {
	rr := &dns.TXT{Hdr: header}
	for _, text := range targets {
		rr.Txt = append(rr.Txt, dnsutil.TXTStrings(text)...)
	}
	return rr
}

// parseCAA takes the value as it stands, with or without quotes. In a zone file, a ; would end an unquoted one.
func parseCAA(header dns.RR_Header, target string) (dns.RR, error) {
	const longestValue = 500
	flagText, rest, _ := strings.Cut(strings.TrimSpace(target), " ")
	tag, value, hasValue := strings.Cut(strings.TrimSpace(rest), " ")
	tag = strings.ToLower(tag)
	value = strings.Trim(strings.TrimSpace(value), `"`)
	flag, err := strconv.ParseUint(flagText, 10, 8)
	validValue := hasValue && len(value) <= longestValue
	if err != nil || !isCAATag(tag) || !validValue {
		return nil, fmt.Errorf(`%.80q is not FLAGS TAG "VALUE"`, target)
	}
	return &dns.CAA{Hdr: header, Flag: uint8(flag), Tag: tag, Value: strings.ReplaceAll(value, `\`, `\\`)}, nil
}

func isCAATag(tag string) bool {
	const longestTag = 15
	return len(tag) <= longestTag && strings.Trim(tag, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

func parseName(text string) (string, error) {
	if _, err := netip.ParseAddr(text); err == nil {
		return "", fmt.Errorf("%.80q is an address, not a name", text)
	}
	name := dnsutil.Canonical(text)
	return name, dnsutil.CheckName(name)
}

// parseNumbersAndHost reads as many fields as form has words. The last is a host
// name, or "." for "no service" (RFC 7505, RFC 2782). The others are numbers.
func parseNumbersAndHost(target, form string) (numbers []uint16, host string, err error) {
	fields := strings.Fields(target)
	if len(fields) != len(strings.Fields(form)) {
		return nil, "", fmt.Errorf("%.80q is not %s", target, form)
	}
	last := len(fields) - 1
	for _, field := range fields[:last] {
		number, err := strconv.ParseUint(field, 10, 16)
		if err != nil {
			return nil, "", fmt.Errorf("%.80q is not %s", target, form)
		}
		numbers = append(numbers, uint16(number))
	}
	if fields[last] == "." {
		return numbers, ".", nil
	}
	host, err = parseName(fields[last])
	return numbers, host, err
}
