package resolvers

import (
	"context"
	"fmt"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/test/lab"
)

// No configuration changes how answers are cached. The resolvers turn validation off, because the root is not signed.
const (
	noValidation = `module-config: "iterator"`

	unboundConf = `server:
  interface: 127.0.6.53
  username: ""
  chroot: ""
  directory: "."
  pidfile: ""
  use-syslog: no
  do-ip6: no
  do-not-query-localhost: no
  ` + noValidation + `
  qname-minimisation: yes
  qname-minimisation-strict: yes
stub-zone:
  name: "example.com"
  stub-addr: ` + parentIP + `
stub-zone:
  name: "."
  stub-addr: ` + parentIP + "\n"

	// BIND listens only on an address that an interface has.
	bindConf = `options {
  directory ".";
  pid-file none;
  session-keyfile none;
  listen-on port 5353 { 127.0.0.1; };
  listen-on-v6 { none; };
  dnssec-validation no;
};
controls { };
zone "." { type hint; file "root.hints"; };
`

	// Knot Resolver asks no loopback address unless it is told to.
	knotConf = `net.listen('127.0.7.53', 53)
net.ipv6 = false
trust_anchors.remove('.')
for _, module in ipairs({'priming', 'detect_time_skew', 'ta_update', 'ta_signal_query', 'ta_sentinel'}) do modules.unload(module) end
option('ALLOW_LOCAL', true)
modules.load('hints > iterate')
hints.root({['root.test.'] = '` + parentIP + `'})
`

	// This is what Kubernetes' own Corefile has for names outside the cluster.
	clusterDNSCorefile = `. {
  bind 127.0.10.53
  cache 30
  forward . %s
}
`
)

// Resolver is a caching resolver. It ends with its lab.
type Resolver struct {
	*lab.Process
	Address string
}

// StartUnbound starts Unbound.
func StartUnbound(ctx context.Context, l *lab.Lab) (*Resolver, error) {
	return startUnbound(ctx, l, unboundConf)
}

// StartValidatingUnbound starts an Unbound that trusts a key for the lab's zone.
func StartValidatingUnbound(ctx context.Context, l *lab.Lab, key *dns.DNSKEY) (*Resolver, error) {
	anchor := fmt.Sprintf(`trust-anchor: "%s"`, strings.Join(strings.Fields(key.String()), " "))
	return startUnbound(ctx, l, strings.Replace(unboundConf, noValidation, anchor, 1))
}

func startUnbound(ctx context.Context, l *lab.Lab, conf string) (*Resolver, error) {
	if err := writeFiles(l, map[string]string{"unbound.conf": conf}); err != nil {
		return nil, err
	}
	r := &Resolver{l.NewProcess("Unbound", "unbound", "-d", "-c", "unbound.conf"), "127.0.6.53:53"}
	return r, start(ctx, r.Process, r.Address)
}

// StartBIND starts BIND.
func StartBIND(ctx context.Context, l *lab.Lab) (*Resolver, error) {
	if err := writeFiles(l, map[string]string{"named.conf": bindConf, "root.hints": rootHints}); err != nil {
		return nil, err
	}
	r := &Resolver{l.NewProcess("BIND", "named", "-g", "-4", "-c", "named.conf"), "127.0.0.1:5353"}
	return r, start(ctx, r.Process, r.Address)
}

// StartKnot starts Knot Resolver.
func StartKnot(ctx context.Context, l *lab.Lab) (*Resolver, error) {
	if err := writeFiles(l, map[string]string{"kresd.conf": knotConf}); err != nil {
		return nil, err
	}
	// Its cache is on disk, so each start gets a directory of its own.
	r := &Resolver{l.NewProcess("Knot Resolver", "sh", "-c", `exec kresd -n -c "$PWD/kresd.conf" "$(mktemp -d -p .)"`), "127.0.7.53:53"}
	return r, start(ctx, r.Process, r.Address)
}

// StartClusterDNS starts CoreDNS's cache, in front of a resolver.
func StartClusterDNS(ctx context.Context, l *lab.Lab, upstream *Resolver) (*Resolver, error) {
	if err := writeFiles(l, map[string]string{"cache.Corefile": fmt.Sprintf(clusterDNSCorefile, upstream.Address)}); err != nil {
		return nil, err
	}
	r := &Resolver{l.NewProcess("CoreDNS's cache", lab.Bin("coredns"), "-conf", "cache.Corefile"), "127.0.10.53:53"}
	return r, start(ctx, r.Process, r.Address)
}

// Restart makes the resolver forget its answers, and which name servers were slow.
func (r *Resolver) Restart(ctx context.Context) error {
	r.Kill()
	return start(ctx, r.Process, r.Address)
}

// Lookup returns the first address that the DNS server at address gives for a host. A reply without one is an error.
func Lookup(address, host string) (*dns.A, error) {
	reply, err := lab.Exchange("udp", address, lab.Question(host, dns.TypeA))
	if err != nil {
		return nil, err
	}
	for _, rr := range reply.Answer {
		if a, ok := rr.(*dns.A); ok {
			return a, nil
		}
	}
	return nil, fmt.Errorf("%s: %s with no address: %v", host, dns.RcodeToString[reply.Rcode], reply.Answer)
}
