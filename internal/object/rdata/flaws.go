package rdata

import (
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// flawIn says which rule of its type a record breaks, or returns "". The parser does not
// check these rules, but a secondary does, and refuses the whole zone for one record.
func flawIn(rr dns.RR) string {
	switch rr := rr.(type) {
	case *dns.HTTPS:
		return flawInParameters(rr.Value)
	case *dns.SVCB:
		return flawInParameters(rr.Value)
	case *dns.DS:
		return flawInDigest(rr.Digest, dsDigestSizes[rr.DigestType])
	case *dns.CDS:
		return flawInDigest(rr.Digest, dsDigestSizes[rr.DigestType])
	case *dns.SSHFP:
		return flawInDigest(rr.FingerPrint, sshfpDigestSizes[rr.Type])
	case *dns.TLSA:
		return flawInDigest(rr.Certificate, 0)
	case *dns.NAPTR:
		// The first character is the delimiter, as in !pattern!replacement! (RFC 3402, 3.2).
		if rr.Regexp != "" && strings.Count(rr.Regexp, rr.Regexp[:1]) < 3 {
			return "its regular expression lacks its three delimiters"
		}
	}
	return ""
}

// The sizes of digests in bytes, by the number that each type gives the algorithm.
var (
	dsDigestSizes    = map[uint8]int{dns.SHA1: 20, dns.SHA256: 32, dns.SHA384: 48}
	sshfpDigestSizes = map[uint8]int{1: 20, 2: 32}
)

// flawInDigest takes a digest in hexadecimal. wantBytes is 0 if any size will do.
func flawInDigest(digest string, wantBytes int) string {
	switch bytes := len(digest) / 2; {
	case bytes == 0:
		return "its last field is missing"
	case wantBytes != 0 && bytes != wantBytes:
		return fmt.Sprintf("its digest has %d bytes, and its algorithm makes %d", bytes, wantBytes)
	}
	return ""
}

// flawInParameters applies RFC 9460, 7.1.1 and 8.
func flawInParameters(parameters []dns.SVCBKeyValue) string {
	has := func(key dns.SVCBKey) bool {
		return slices.ContainsFunc(parameters, func(p dns.SVCBKeyValue) bool { return p.Key() == key })
	}
	if has(dns.SVCB_NO_DEFAULT_ALPN) && !has(dns.SVCB_ALPN) {
		return "no-default-alpn needs alpn"
	}
	for _, parameter := range parameters {
		mandatory, isMandatory := parameter.(*dns.SVCBMandatory)
		if !isMandatory {
			continue
		}
		for _, key := range mandatory.Code {
			if key == dns.SVCB_MANDATORY || !has(key) {
				return fmt.Sprintf("mandatory lists %s, which is not one of its other parameters", key)
			}
		}
	}
	return ""
}
