package zone

import (
	"cmp"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// note is a name whose only data is one short text. The operator's ownership
// records are most of a zone's names and are hardly ever asked for, so they get
// no node of their own until a query needs one.
type note struct {
	name, text string
	ttl        uint32
}

// asNote reports whether every client would get the same single string for d.
func (d *draft) asNote() (only note, ok bool) {
	// A wildcard is found under other names than its own.
	if strings.HasPrefix(d.name, "*.") {
		return note{}, false
	}
	for i, e := range d.entries {
		txt, isText := e.targets[0].rr.(*dns.TXT)
		if !isText || len(e.targets) > 1 || len(txt.Txt) > 1 {
			return note{}, false
		}
		n := note{d.name, txt.Txt[0], e.ttl}
		if i > 0 && n != only {
			return note{}, false
		}
		only = n
	}
	return only, len(d.entries) > 0
}

// takeNotes returns the notes among drafts, sorted, and the other drafts.
func takeNotes(drafts []*draft) (notes []note, others []*draft) {
	for _, d := range drafts {
		if n, ok := d.asNote(); ok {
			notes = append(notes, n)
		} else {
			others = append(others, d)
		}
	}
	slices.SortFunc(notes, func(a, b note) int { return cmp.Compare(a.name, b.name) })
	return slices.Clone(notes), others
}

// at returns n or, if it stands for its unit's notes, a node for the one with this name.
func (n *node) at(name string) *node {
	if !n.noted {
		return n
	}
	i, _ := slices.BinarySearchFunc(n.unit.notes, name, func(n note, name string) int { return cmp.Compare(n.name, name) })
	found := n.unit.notes[i]
	txt := &dns.TXT{Hdr: dnsutil.Header(name, dns.TypeTXT, found.ttl), Txt: []string{found.text}}
	return &node{branches: []branch{{rrtype: dns.TypeTXT, records: []dns.RR{txt}}}}
}
