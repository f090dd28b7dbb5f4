// Package dnsutil has the DNS helpers that the plugins share.
package dnsutil

import (
	"fmt"
	"strings"

	"github.com/miekg/dns"
)

// ApexTTL is the TTL of a zone's SOA and NS records, and of its denials.
const ApexTTL = 60

// Canonical returns name in lower case with a final dot.
func Canonical(name string) string { return dns.Fqdn(strings.ToLower(strings.TrimSpace(name))) }

// Display returns name without its final dot.
func Display(name string) string { return strings.TrimSuffix(name, ".") }

// Parent returns name without its first label. The root is its own parent.
func Parent(name string) string {
	next, last := dns.NextLabel(name, 0)
	if last {
		return "."
	}
	return name[next:]
}

// Join puts a label in front of a name.
func Join(label, name string) string { return label + "." + strings.TrimPrefix(name, ".") }

// Within reports whether name is zone or under it. Both must be canonical.
// Unlike dns.IsSubDomain it does not allocate.
func Within(name, zone string) bool {
	if zone == "." || name == zone {
		return true
	}
	dot := len(name) - len(zone) - 1
	if dot < 1 || name[dot] != '.' || name[dot+1:] != zone {
		return false
	}
	// An odd number of backslashes makes the dot part of a label.
	backslashes := dot - len(strings.TrimRight(name[:dot], `\`))
	return backslashes%2 == 0
}

// Closest returns the longest of zones that holds name, or "".
func Closest(zones []string, name string) string {
	closest := ""
	for _, zone := range zones {
		if len(zone) > len(closest) && Within(name, zone) {
			closest = zone
		}
	}
	return closest
}

// CheckName rejects a canonical name that does not fit a packet, or that a
// query would spell differently because a character needs escaping.
func CheckName(name string) error {
	for _, r := range name {
		if !isNameCharacter(r) {
			return fmt.Errorf("%q is not a domain name: it holds %q", Display(name), r)
		}
	}
	if _, ok := dns.IsDomainName(name); !ok || name == "." || len(name) > 254 {
		return fmt.Errorf("%q is not a domain name: it or one of its labels is empty or too long", Display(name))
	}
	return nil
}

func isNameCharacter(r rune) bool {
	isLetter := 'a' <= r && r <= 'z'
	isDigit := '0' <= r && r <= '9'
	return isLetter || isDigit || strings.ContainsRune(".-_*/", r)
}

// TXTStrings splits text into the 255-byte strings of a TXT record (RFC 1035,
// 3.3), escaped as package dns expects them.
func TXTStrings(text string) []string {
	var parts []string
	for {
		n := min(len(text), 255)
		parts = append(parts, strings.ReplaceAll(text[:n], `\`, `\\`))
		text = text[n:]
		if text == "" {
			return parts
		}
	}
}

// Header returns the header of an Internet-class record.
func Header(name string, rrtype uint16, ttl uint32) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: rrtype, Class: dns.ClassINET, Ttl: ttl}
}

// DefaultSOA returns the SOA of a zone for which nothing else is configured.
func DefaultSOA(zone string, serial uint32) *dns.SOA {
	return &dns.SOA{
		Hdr:     Header(zone, dns.TypeSOA, ApexTTL),
		Ns:      Join("ns1", zone),
		Mbox:    Join("hostmaster", zone),
		Serial:  serial,
		Refresh: 7200,
		Retry:   1800,
		Expire:  86400,
		Minttl:  ApexTTL,
	}
}
