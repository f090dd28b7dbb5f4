package object

import (
	"cmp"
	"strings"
)

// Owner is a source record, as the ownership TXT records in an authoritative
// record describe it. An endpoint's own labels name only its last writer.
type Owner struct {
	ID string
	// Group is empty where the owner's operator runs with none.
	Group string
	// Targets are the addresses and CNAME targets that the owner published.
	Targets []string
}

// Owners is a list of owners in one string, for the same reasons as Endpoints.
// The zero value is the empty list.
type Owners struct{ packed string }

// PackOwners packs owners.
func PackOwners(owners ...Owner) Owners {
	if len(owners) == 0 {
		return Owners{}
	}
	p := newPacker()
	p.number(int64(len(owners)))
	for _, owner := range owners {
		p.text(owner.ID)
		p.text(owner.Group)
		p.texts(owner.Targets)
	}
	return Owners{p.finish()}
}

// Size returns the bytes that the owners take.
func (p Owners) Size() int { return len(p.packed) }

// Len returns the number of owners.
func (p Owners) Len() int {
	u := unpacker{packed: p.packed}
	return int(u.number())
}

// Unpack returns the owners. Their strings are parts of the packed one.
func (p Owners) Unpack() []Owner {
	if p.packed == "" {
		return nil
	}
	u := unpacker{packed: p.packed}
	owners := make([]Owner, u.number())
	for i := range owners {
		owners[i].ID = u.text()
		owners[i].Group = u.text()
		owners[i].Targets = u.texts()
	}
	return owners
}

// readOwners returns the owners that a record's ownership TXT records name, in
// order of appearance. An owner has several such records; each of its targets is kept once.
func readOwners(endpoints []Endpoint) []Owner {
	var list ownerList
	for _, endpoint := range endpoints {
		if endpoint.Type != "TXT" {
			continue
		}
		for _, text := range endpoint.Targets {
			if owner, ok := ParseOwner(text); ok {
				list.add(owner)
			}
		}
	}
	return list.owners
}

// checkOwners rejects owners that are too many, or that name too much.
func checkOwners(owners []Owner) error {
	targets := 0
	for _, owner := range owners {
		targets += len(owner.Targets)
		err := cmp.Or(checkLength("an owner's ID", owner.ID, MaxNameBytes), checkLength("an owner's group", owner.Group, MaxNameBytes))
		if err != nil {
			return err
		}
	}
	return cmp.Or(checkCount("owners", len(owners), MaxOwners), checkCount("owned targets", targets, MaxRecordTargets))
}

func countOwnershipStrings(endpoint Endpoint) int {
	if endpoint.Type != "TXT" {
		return 0
	}
	count := 0
	for _, text := range endpoint.Targets {
		if _, ok := ownershipFields(text); ok {
			count++
		}
	}
	return count
}

func ownershipFields(text string) (fields string, ok bool) {
	return strings.CutPrefix(strings.Trim(text, `"`), "heritage=external-dns,")
}

// ownerList joins the ownership strings of each owner, in time linear in their size.
type ownerList struct {
	owners  []Owner
	indexes map[ownerKey]int
	added   map[ownedTarget]bool
}

type ownerKey struct{ id, group string }

type ownedTarget struct {
	ownerIndex int
	target     string
}

func (l *ownerList) add(owner Owner) {
	if l.indexes == nil {
		l.indexes = map[ownerKey]int{}
		l.added = map[ownedTarget]bool{}
	}
	key := ownerKey{owner.ID, owner.Group}
	i, known := l.indexes[key]
	if !known {
		i = len(l.owners)
		l.indexes[key] = i
		l.owners = append(l.owners, Owner{ID: owner.ID, Group: owner.Group})
	}
	for _, target := range owner.Targets {
		if !l.added[ownedTarget{i, target}] {
			l.added[ownedTarget{i, target}] = true
			l.owners[i].Targets = append(l.owners[i].Targets, target)
		}
	}
}

// ParseOwner reads one ownership string, such as
// "heritage=external-dns,external-dns/group=a,external-dns/owner=x,external-dns/targets=192.0.2.1;192.0.2.2".
func ParseOwner(text string) (owner Owner, ok bool) {
	fields, ok := ownershipFields(text)
	if !ok {
		return Owner{}, false
	}
	for field := range strings.SplitSeq(fields, ",") {
		key, value, _ := strings.Cut(field, "=")
		switch key {
		case "external-dns/owner":
			owner.ID = value
		case "external-dns/group":
			owner.Group = value
		case "external-dns/targets":
			for target := range strings.SplitSeq(value, ";") {
				if strings.TrimSpace(target) != "" {
					owner.Targets = append(owner.Targets, cutName(CanonicalAddress(target)))
				}
			}
		}
	}
	return owner, owner.ID != ""
}
