package zone

import (
	"cmp"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// lazyTXT is a name whose only data is one short text. The operator's ownership
// records are most of a zone's names and are hardly ever asked for, so they get
// no node of their own until a query needs one.
type lazyTXT struct {
	name, text string
	ttl        uint32
}

// asLazyTXT reports whether every client would get the same single string for d.
func (d *mergedName) asLazyTXT() (only lazyTXT, ok bool) {
	// A wildcard is found under other names than its own.
	if strings.HasPrefix(d.name, "*.") {
		return lazyTXT{}, false
	}
	for i, e := range d.entries {
		txt, isText := e.targets[0].rr.(*dns.TXT)
		if !isText || len(e.targets) > 1 || len(txt.Txt) > 1 {
			return lazyTXT{}, false
		}
		n := lazyTXT{d.name, txt.Txt[0], e.ttl}
		if i > 0 && n != only {
			return lazyTXT{}, false
		}
		only = n
	}
	return only, len(d.entries) > 0
}

// splitLazyTXTs returns the lazyTXTs among byName, sorted, and the other byName.
func splitLazyTXTs(byName []*mergedName) (lazyTXTs []lazyTXT, others []*mergedName) {
	for _, d := range byName {
		if n, ok := d.asLazyTXT(); ok {
			lazyTXTs = append(lazyTXTs, n)
		} else {
			others = append(others, d)
		}
	}
	slices.SortFunc(lazyTXTs, func(a, b lazyTXT) int { return cmp.Compare(a.name, b.name) })
	return slices.Clone(lazyTXTs), others
}

// at returns n or, if it stands for its hostSet's lazyTXTs, a node for the one with this name.
func (n *node) nodeFor(name string) *node {
	if !n.isLazyTXT {
		return n
	}
	i, _ := slices.BinarySearchFunc(n.hostSet.lazyTXTs, name, func(n lazyTXT, name string) int { return cmp.Compare(n.name, name) })
	txt := n.hostSet.lazyTXTs[i].record()
	return &node{branches: []branch{{rrtype: dns.TypeTXT, records: []dns.RR{txt}}}}
}

func (t lazyTXT) record() dns.RR {
	return &dns.TXT{Hdr: dnsutil.Header(t.name, dns.TypeTXT, t.ttl), Txt: []string{t.text}}
}
