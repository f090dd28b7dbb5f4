package lab

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// Exchange sends a query over "udp" or "tcp".
func Exchange(network, address string, query *dns.Msg) (*dns.Msg, error) {
	reply, _, err := (&dns.Client{Net: network, Timeout: 5 * time.Second}).Exchange(query, address)
	return reply, err
}

// Question returns a query.
func Question(name string, qtype uint16) *dns.Msg {
	return new(dns.Msg).SetQuestion(dns.Fqdn(name), qtype)
}

// TXTName returns the name of a scope's active-groups record.
func TXTName(scope string) string { return "kuadrant-active-groups." + strings.TrimPrefix(scope, "*.") }

// GroupsText returns the text of a record that names these clusters.
func GroupsText(clusters ...*Cluster) string {
	return "version=1;groups=" + strings.Join(names(clusters), "&&")
}

func names(clusters []*Cluster) []string {
	names := make([]string, len(clusters))
	for i, c := range clusters {
		names[i] = c.Name
	}
	return names
}

// Gateways returns these clusters' gateways.
func Gateways(clusters ...*Cluster) []string {
	gateways := make([]string, len(clusters))
	for i, c := range clusters {
		gateways[i] = c.Gateway
	}
	return gateways
}

// Query asks the server over UDP.
func (s *Server) Query(name string, qtype uint16) (*dns.Msg, error) {
	return Exchange("udp", s.Address, Question(name, qtype))
}

// TXT returns the text of a scope's active-groups record.
func (s *Server) TXT(scope string) (string, error) {
	reply, err := s.Query(TXTName(scope), dns.TypeTXT)
	if err != nil {
		return "", err
	}
	return TextOf(reply)
}

// TextOf returns the text of a reply's one TXT record.
func TextOf(reply *dns.Msg) (string, error) {
	if len(reply.Answer) == 1 {
		if txt, ok := reply.Answer[0].(*dns.TXT); ok {
			return strings.Join(txt.Txt, ""), nil
		}
	}
	return "", fmt.Errorf("%s: %s with %d records, not one TXT", reply.Question[0].Name, dns.RcodeToString[reply.Rcode], len(reply.Answer))
}

// AddressesOf returns where a reply sends a client: its addresses, or else the
// name outside the zone at which its chain ends.
func AddressesOf(reply *dns.Msg) ([]string, error) {
	var addresses []string
	for i, rr := range reply.Answer {
		switch rr := rr.(type) {
		case *dns.A:
			addresses = append(addresses, rr.A.String())
		case *dns.AAAA:
			addresses = append(addresses, rr.AAAA.String())
		case *dns.CNAME:
			if i == len(reply.Answer)-1 && !dns.IsSubDomain(Zone+".", rr.Target) {
				addresses = append(addresses, strings.TrimSuffix(rr.Target, "."))
			}
		}
	}
	if len(addresses) == 0 || reply.Rcode != dns.RcodeSuccess {
		return nil, fmt.Errorf("%s: %s with no address: %v", reply.Question[0].Name, dns.RcodeToString[reply.Rcode], reply.Answer)
	}
	return addresses, nil
}

// Samples is how many queries it takes to see every pick. With three equal
// picks, one is missed once in 40 billion tries.
const Samples = 64

// Sample returns all the addresses that a query is answered with, sorted.
func (s *Server) Sample(query *dns.Msg) ([]string, error) {
	var all []string
	for range Samples {
		reply, err := Exchange("udp", s.Address, query)
		if err != nil {
			return nil, err
		}
		addresses, err := AddressesOf(reply)
		if err != nil {
			return nil, err
		}
		all = append(all, addresses...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// Addresses returns all the IPv4 addresses that a host is answered with, sorted.
func (s *Server) Addresses(host string) ([]string, error) {
	return s.Sample(Question(strings.Replace(host, "*", "anything", 1), dns.TypeA))
}

// HasGroups returns nil if a scope's TXT names just these clusters.
func (s *Server) HasGroups(scope string, clusters ...*Cluster) error {
	got, err := s.TXT(scope)
	if want := GroupsText(clusters...); err == nil && got != want {
		err = fmt.Errorf("%s has %q, not %q", scope, got, want)
	}
	return s.named(err)
}

// HasAddresses returns nil if a host is answered with just these addresses.
func (s *Server) HasAddresses(host string, want ...string) error {
	got, err := s.Addresses(host)
	if err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("%s has %v, not %v", host, got, want)
	}
	return s.named(err)
}

// Serves returns nil if a host's TXT and addresses are just those of these clusters.
func (s *Server) Serves(host string, clusters ...*Cluster) error {
	if err := s.HasGroups(host, clusters...); err != nil {
		return err
	}
	return s.HasAddresses(host, Gateways(clusters...)...)
}

func (s *Server) named(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return nil
}

// OnAll returns a condition that holds when it does on every primary's first server.
func (l *Lab) OnAll(condition func(*Server) error) func() error {
	return func() error {
		for _, s := range l.Servers() {
			if err := condition(s); err != nil {
				return err
			}
		}
		return nil
	}
}
