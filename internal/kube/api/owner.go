package api

import (
	"slices"
	"strings"
)

// Owner is a source record, as the ownership TXT records in an authoritative
// record describe it. An endpoint's own labels name only its last writer.
type Owner struct {
	ID string
	// Group is empty where the owner's operator runs with none.
	Group   string
	Targets []string
}

// Owners returns the owners of an authoritative record's endpoints, in order of appearance.
func Owners(endpoints []Endpoint) []Owner {
	var owners []Owner
	for _, e := range endpoints {
		if e.Type != "TXT" {
			continue
		}
		for _, text := range e.Targets {
			owner, ok := ParseOwner(text)
			if !ok {
				continue
			}
			i := slices.IndexFunc(owners, func(o Owner) bool { return o.ID == owner.ID && o.Group == owner.Group })
			if i < 0 {
				owners = append(owners, owner)
			} else {
				owners[i].Targets = append(owners[i].Targets, owner.Targets...)
			}
		}
	}
	return owners
}

// ParseOwner reads one ownership string, such as
// "heritage=external-dns,external-dns/group=a,external-dns/owner=x,external-dns/targets=192.0.2.1;192.0.2.2".
func ParseOwner(text string) (owner Owner, ok bool) {
	fields, ok := strings.CutPrefix(strings.Trim(text, `"`), "heritage=external-dns,")
	if !ok {
		return Owner{}, false
	}
	for field := range strings.SplitSeq(fields, ",") {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "external-dns/owner":
			owner.ID = value
		case "external-dns/group":
			owner.Group = value
		case "external-dns/targets":
			for target := range strings.SplitSeq(value, ";") {
				if strings.TrimSpace(target) != "" {
					owner.Targets = append(owner.Targets, CanonicalAddress(target))
				}
			}
		}
	}
	return owner, owner.ID != ""
}
