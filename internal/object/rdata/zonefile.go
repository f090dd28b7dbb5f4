package rdata

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/miekg/dns"
)

// parseType reads a type's name, or its number in the form TYPE65280 (RFC 3597).
// It refuses the types that an endpoint cannot add to a zone.
func parseType(name string) (uint16, error) {
	rrtype, known := dns.StringToType[name]
	if digits, isNumber := strings.CutPrefix(name, "TYPE"); isNumber {
		number, err := strconv.ParseUint(digits, 10, 16)
		rrtype, known = uint16(number), err == nil
		if typeName, hasName := dns.TypeToString[rrtype]; known && hasName {
			return 0, fmt.Errorf("write this type as %s", typeName)
		}
	}
	if !known {
		return 0, errors.New("there is no such type")
	}

	switch rrtype {
	case dns.TypeSOA:
		return 0, errors.New("the zone makes its own SOA")
	case dns.TypeRRSIG, dns.TypeNSEC, dns.TypeNSEC3, dns.TypeNSEC3PARAM:
		return 0, errors.New("the dnssec plugin makes the zone's signatures and denials")
	case dns.TypeMD, dns.TypeMF:
		return 0, errors.New("the type is obsolete, and secondaries refuse a zone that has it")
	}
	// Types from 128 to 255 appear only in questions and in a message's own records (RFC 6895, 3.1).
	if rrtype == dns.TypeOPT || (rrtype >= 128 && rrtype <= 255) {
		return 0, errors.New("a zone cannot hold this type")
	}
	return rrtype, nil
}

// parseAsInZoneFile reads a target as the data of a zone file's line. Names in it are absolute, with or without a final dot.
func parseAsInZoneFile(header dns.RR_Header, target string) (dns.RR, error) {
	typeName := dns.Type(header.Rrtype).String()
	refuse := func(why string) error { return fmt.Errorf("%.80q is not %s data: %.120s", target, typeName, why) }
	// A second line could hold another record, or a directive such as $GENERATE.
	if strings.ContainsAny(target, "\r\n") {
		return nil, refuse("it has a line break")
	}
	// The parser would read this as a dynamic update's record with no data.
	if strings.Trim(target, " \t()") == "" {
		return nil, refuse("it is empty")
	}
	// The parser accepts bytes that end before the record does.
	if _, hasName := dns.TypeToString[header.Rrtype]; hasName && strings.Contains(target, `\#`) {
		return nil, refuse(`the \# form is only for types that have no name`)
	}

	parser := dns.NewZoneParser(strings.NewReader(". 0 IN "+typeName+" "+target+"\n"), ".", "")
	rr, ok := parser.Next()
	if !ok {
		// The position that the error ends with is in our line, not in the target.
		why, _, _ := strings.Cut(fmt.Sprint(parser.Err()), " at line: ")
		return nil, refuse(strings.TrimPrefix(why, "dns: "))
	}
	if parser.Comment() != "" {
		return nil, refuse("it has a ; outside quotes")
	}
	*rr.Header() = header
	rr, err := throughWireFormat(rr)
	if err != nil {
		return nil, refuse(err.Error())
	}
	if flaw := flawIn(rr); flaw != "" {
		return nil, refuse(flaw)
	}
	return rr, nil
}

// throughWireFormat returns a record as a client would read it. The parser leaves
// some fields unchecked, such as hexadecimal ones, and one bad field would spoil a whole reply.
func throughWireFormat(rr dns.RR) (dns.RR, error) {
	packed, err := (&dns.Msg{Answer: []dns.RR{rr}}).Pack()
	if err != nil {
		return nil, err
	}
	var read dns.Msg
	if err := read.Unpack(packed); err != nil {
		return nil, err
	}
	return read.Answer[0], nil
}
