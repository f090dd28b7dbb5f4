package labtest

import (
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/test/lab"
)

// SigningKey makes a key for the lab's zone. file is its path, as the dnssec plugin takes it.
func (e *Env) SigningKey() (key *dns.DNSKEY, file string) {
	key = &dns.DNSKEY{
		Hdr:   dns.RR_Header{Name: lab.Zone + ".", Rrtype: dns.TypeDNSKEY, Class: dns.ClassINET},
		Flags: dns.ZONE | dns.SEP, Protocol: 3, Algorithm: dns.ECDSAP256SHA256,
	}
	private, err := key.Generate(256)
	e.Must(err)
	_, err = e.WriteFile("zone.private", key.PrivateKeyString(private))
	e.Must(err)
	file, err = e.WriteFile("zone.key", key.String())
	e.Must(err)
	return key, strings.TrimSuffix(file, ".key")
}
