// Package resolvers puts real resolvers in front of a lab of two clusters. They
// find its name servers through a root on loopback. That needs port 53, so it
// works only in a network namespace from package netns.
package resolvers

import (
	"context"
	"errors"
	"fmt"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/netns"
)

const (
	// parentIP serves the root and example.com.
	parentIP = "127.0.5.53"

	rootHints = `.          3600 NS root.test.
root.test. 3600 A  ` + parentIP + "\n"

	rootZone = ". 3600 SOA root.test. hostmaster.root.test. 1 7200 1800 86400 60\n" + rootHints + `
example.com.        3600 NS parent.example.com.
parent.example.com. 3600 A  ` + parentIP + "\n"

	parentZone = `$ORIGIN example.com.
@      3600 SOA parent hostmaster 1 7200 1800 86400 60
@      3600 NS  parent
parent 3600 A   ` + parentIP + `
k      3600 NS  ns1.k
k      3600 NS  ns2.k
ns1.k  3600 A   127.0.1.53
ns2.k  3600 A   127.0.2.53
`
	parentCorefile = `. {
  bind ` + parentIP + `
  file root.zone
}
example.com {
  bind ` + parentIP + `
  file example.com.zone
}
`
)

// LabOptions returns the options of a lab for Delegate. activeGroups is more lines for that plugin.
func LabOptions(activeGroups string) lab.Options {
	return lab.Options{NoServers: true, NoOperators: true, Corefile: lab.Corefile{
		ActiveGroups: activeGroups,
		Kuadrant:     "nameserver ns1.k.example.com 127.0.1.53\nnameserver ns2.k.example.com 127.0.2.53",
	}}
}

// Delegate starts the lab's name servers on port 53, its operators, and a parent zone that delegates to the servers.
func Delegate(ctx context.Context, l *lab.Lab) error {
	if !netns.Inside() {
		return errors.New("resolvers run only in a network namespace from netns.Enter")
	}
	for i, c := range l.Clusters {
		c.Server.Address = fmt.Sprintf("127.0.%d.53:53", i+1)
		if err := c.Server.Start(ctx); err != nil {
			return err
		}
		if err := c.StartOperator(ctx); err != nil {
			return err
		}
	}
	if l.Witness != nil {
		if err := l.Witness.Server.Start(ctx); err != nil {
			return err
		}
	}
	return StartParent(ctx, l)
}

// StartParent starts the root, and a parent zone that delegates to 127.0.1.53 and 127.0.2.53.
func StartParent(ctx context.Context, l *lab.Lab) error {
	files := map[string]string{"root.zone": rootZone, "example.com.zone": parentZone, "parent.Corefile": parentCorefile}
	if err := writeFiles(l, files); err != nil {
		return err
	}
	return start(ctx, l.NewProcess("parent", lab.Bin("coredns"), "-conf", "parent.Corefile"), parentIP+":53")
}

func writeFiles(l *lab.Lab, files map[string]string) error {
	for name, content := range files {
		if _, err := l.WriteFile(name, content); err != nil {
			return err
		}
	}
	return nil
}

// start starts a DNS server, and waits until it answers.
func start(ctx context.Context, p *lab.Process, address string) error {
	if err := p.Start(); err != nil {
		return err
	}
	return p.Await(ctx, func() error {
		reply, err := lab.Exchange("udp", address, lab.Question("example.com", dns.TypeSOA))
		if err == nil && len(reply.Answer) == 0 {
			return fmt.Errorf("%s has no SOA for example.com: %s", p.Name, dns.RcodeToString[reply.Rcode])
		}
		return err
	})
}
