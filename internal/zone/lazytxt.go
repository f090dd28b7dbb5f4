package zone

import (
	"cmp"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/object"
)

// lazyTXT is a name whose only data is one short text. The operator's ownership
// records are most of a zone's names and are hardly ever asked for, so they get
// no node of their own until a query needs one.
type lazyTXT struct {
	// place is that of an endpoint whose first target is the text.
	place object.Place
	ttl   uint32
}

func (t lazyTXT) name() string { return t.place.Name() }

// asLazyTXT reports whether every client would get the same single string for the name.
func (name *mergedName) asLazyTXT() (lazyTXT, bool) {
	// A lazy TXT is found by the name that was asked for, which is not a wildcard's own.
	if strings.HasPrefix(name.name, "*.") || len(name.endpoints) == 0 {
		return lazyTXT{}, false
	}
	first := name.endpoints[0]
	for _, e := range name.endpoints {
		rr, isTXT := e.targets[0].rr.(*dns.TXT)
		isOneString := isTXT && len(e.targets) == 1 && len(rr.Txt) == 1
		if !isOneString || e.targets[0].value != first.targets[0].value || e.ttl != first.ttl {
			return lazyTXT{}, false
		}
	}
	return lazyTXT{place: first.place, ttl: first.ttl}, true
}

// splitLazyTXTs returns the lazy TXTs among names, sorted, and the other names.
func splitLazyTXTs(names []*mergedName) (lazyTXTs []lazyTXT, others []*mergedName) {
	for _, name := range names {
		if txt, ok := name.asLazyTXT(); ok {
			lazyTXTs = append(lazyTXTs, txt)
		} else {
			others = append(others, name)
		}
	}
	slices.SortFunc(lazyTXTs, func(a, b lazyTXT) int { return cmp.Compare(a.name(), b.name()) })
	// The zone keeps the slice, so it is copied to shed the spare capacity.
	return slices.Clone(lazyTXTs), others
}

// nodeFor builds the node for a lazy TXT name on demand. Other nodes are returned as they are.
func (n *node) nodeFor(name string) *node {
	if !n.isLazyTXT {
		return n
	}
	all := n.hostSet.lazyTXTs
	i, _ := slices.BinarySearchFunc(all, name, func(txt lazyTXT, name string) int { return cmp.Compare(txt.name(), name) })
	return &node{branches: []branch{{rrtype: dns.TypeTXT, records: []dns.RR{all[i].record()}}}}
}

func (t lazyTXT) record() dns.RR {
	e := t.place.Endpoint()
	return &dns.TXT{Hdr: dnsutil.Header(e.Name, dns.TypeTXT, t.ttl), Txt: dnsutil.TXTStrings(e.Targets[0])}
}
