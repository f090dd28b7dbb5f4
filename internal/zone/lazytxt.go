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

// asLazyTXT reports whether every client would get the same single string for the name.
func (name *mergedName) asLazyTXT() (lazyTXT, bool) {
	// A lazy TXT is found by the name that was asked for, which is not a wildcard's own.
	if strings.HasPrefix(name.name, "*.") || len(name.endpoints) == 0 {
		return lazyTXT{}, false
	}
	var first lazyTXT
	for i, e := range name.endpoints {
		rr, isTXT := e.targets[0].rr.(*dns.TXT)
		isOneString := isTXT && len(e.targets) == 1 && len(rr.Txt) == 1
		if !isOneString {
			return lazyTXT{}, false
		}
		txt := lazyTXT{name: name.name, text: rr.Txt[0], ttl: e.ttl}
		if i == 0 {
			first = txt
		} else if txt != first {
			return lazyTXT{}, false
		}
	}
	return first, true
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
	slices.SortFunc(lazyTXTs, func(a, b lazyTXT) int { return cmp.Compare(a.name, b.name) })
	// The zone keeps the slice, so it is copied to shed the spare capacity.
	return slices.Clone(lazyTXTs), others
}

// nodeFor builds the node for a lazy TXT name on demand. Other nodes are returned as they are.
func (n *node) nodeFor(name string) *node {
	if !n.isLazyTXT {
		return n
	}
	all := n.hostSet.lazyTXTs
	i, _ := slices.BinarySearchFunc(all, name, func(txt lazyTXT, name string) int { return cmp.Compare(txt.name, name) })
	return &node{branches: []branch{{rrtype: dns.TypeTXT, records: []dns.RR{all[i].record()}}}}
}

func (t lazyTXT) record() dns.RR {
	return &dns.TXT{Hdr: dnsutil.Header(t.name, dns.TypeTXT, t.ttl), Txt: []string{t.text}}
}
