package diagnose

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
)

func (c *checker) checkAgreement() {
	if len(c.NameServers) < 2 {
		c.skip("servers-disagree: fewer than two name servers are known; give --nameservers")
	}
	var hosts, example []string
	for i, answers := range c.Answers {
		host := c.Hosts[i]
		if fleet.Agree(answers) && !host.ViewsDisagree() {
			continue
		}
		hosts = append(hosts, host.Name)
		if len(hosts) == 1 {
			for _, answer := range answers {
				example = append(example, fmt.Sprintf("%s has %q", answer.Server, answer.TXT))
			}
			for _, opinion := range host.Opinions {
				if opinion.Basis == fleet.FromView {
					example = append(example, fmt.Sprintf("%s has decided on %s", opinion.Server, strings.Join(opinion.Active, " and ")))
				}
			}
		}
	}
	if len(hosts) > 0 {
		c.add(Finding{
			Check:   "servers-disagree",
			Problem: fmt.Sprintf("The name servers disagree on %s: %s", fleet.FirstFew(hosts), strings.Join(example, ", ")),
			Fix: "Make sure that each server has every cluster in sight, and that their Corefiles have " +
				"the same peers, priority and drain.",
		})
	}
}

// checkTXT finds servers that agree with each other, and are all wrong.
func (c *checker) checkTXT() {
	var hosts []string
	for i, answers := range c.Answers {
		if host := c.Hosts[i]; fleet.Agree(answers) && !host.ViewsDisagree() && host.HasWrongTXT(answers) {
			hosts = append(hosts, host.Name)
		}
	}
	if len(hosts) > 0 {
		c.add(Finding{
			Check:   "wrong-txt",
			Problem: "The name servers' TXT is missing, or is not what they decided, for " + fleet.FirstFew(hosts),
			Fix:     "Delete any old server block or rewrite for the TXT name, and see that the zone's block has activegroups.",
		})
	}
}

func (c *checker) checkDelegation(ctx context.Context) {
	var zones []string
	for _, cluster := range c.Fleet.Reachable() {
		for _, record := range cluster.Records {
			if record.Zone != "" && !slices.Contains(zones, record.Zone) {
				zones = append(zones, record.Zone)
			}
		}
	}
	for _, zone := range zones {
		delegated, err := c.delegationOf(ctx, zone)
		if err != nil {
			c.skip("delegation of %s: %v", zone, err)
			continue
		}
		for _, server := range c.NameServers {
			own, err := nameServersOf(ctx, server, zone)
			if err != nil {
				continue // a server that does not reply has been reported already
			}
			if !sameServers(delegated, own) {
				c.add(Finding{
					Check:   "delegation",
					Problem: fmt.Sprintf("The parent delegates %s to %s, but %s lists %s", zone, delegated, server, own),
					Fix: "Give the kuadrant stanza a `nameserver NAME IP` line for each name server, and the " +
						"parent the same NS and glue records.",
				})
			} else if flaw := flawIn(zone, own); flaw != "" {
				c.add(Finding{
					Check:   "delegation",
					Problem: fmt.Sprintf("The parent and %s agree on the name servers of %s, but %s", server, zone, flaw),
					Fix: "Give the kuadrant stanza a `nameserver NAME IP` line for each cluster's name server, and the " +
						"parent the same NS and glue records.",
				})
			}
		}
	}
}

// flawIn says what is wrong with a zone's own list of name servers, or returns "".
func flawIn(zone string, servers []nameServer) string {
	for _, server := range servers {
		if dnsutil.Within(server.name, zone) && len(server.addresses) == 0 {
			return "the zone has no address for " + server.name
		}
	}
	if len(servers) < 2 {
		return "with fewer than two, the loss of one cluster can take the whole zone away"
	}
	return ""
}

type nameServer struct {
	name      string
	addresses []string
}

func (s nameServer) String() string {
	return strings.Join(append([]string{s.name}, s.addresses...), "=")
}

// sameServers compares addresses only where the parent has glue.
func sameServers(delegated, own []nameServer) bool {
	return slices.EqualFunc(delegated, own, func(a, b nameServer) bool {
		return a.name == b.name && (len(a.addresses) == 0 || slices.Equal(a.addresses, b.addresses))
	})
}

func (c *checker) delegationOf(ctx context.Context, zone string) ([]nameServer, error) {
	if c.Parent != "" {
		return nameServersOf(ctx, c.Parent, zone)
	}
	notLoopback := func(server string) bool { return !strings.HasPrefix(server, "127.") }
	if !slices.ContainsFunc(c.NameServers, notLoopback) {
		return nil, errors.New("no parent can delegate to the name servers that are known; give --parent")
	}
	lookup, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for parent := dnsutil.Parent(zone); parent != "."; parent = dnsutil.Parent(parent) {
		if servers, err := net.DefaultResolver.LookupNS(lookup, parent); err == nil && len(servers) > 0 {
			return nameServersOf(ctx, servers[0].Host, zone)
		}
	}
	return nil, errors.New("the parent's name servers cannot be found; give --parent")
}

func nameServersOf(ctx context.Context, server, zone string) ([]nameServer, error) {
	reply, err := fleet.Exchange(ctx, server, zone, dns.TypeNS)
	if err != nil {
		return nil, err
	}
	if reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError {
		return nil, fmt.Errorf("%s answers %s", server, dns.RcodeToString[reply.Rcode])
	}
	var servers []nameServer
	for _, rr := range slices.Concat(reply.Answer, reply.Ns) {
		ns, ok := rr.(*dns.NS)
		if !ok || !strings.EqualFold(ns.Hdr.Name, zone) {
			continue
		}
		found := nameServer{name: strings.ToLower(ns.Ns)}
		for _, glue := range reply.Extra {
			if fleet.IsAddressRecord(glue) && strings.EqualFold(glue.Header().Name, ns.Ns) {
				found.addresses = append(found.addresses, dns.Field(glue, 1))
			}
		}
		slices.Sort(found.addresses)
		servers = append(servers, found)
	}
	slices.SortFunc(servers, func(a, b nameServer) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(servers, func(a, b nameServer) bool { return a.name == b.name }), nil
}
