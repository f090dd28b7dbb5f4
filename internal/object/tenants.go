package object

import (
	"fmt"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// OwnerNamespaces are the namespaces that a host belongs to, sorted. A host that has none takes records from any.
//
// The operator makes an authoritative record in the namespace of each delegated record, but puts
// it into the zone only if that namespace has a provider Secret. So such a record in the zone
// shows that its namespace may publish the host.
type OwnerNamespaces []string

// MakesOwner reports whether a record makes its namespace an owner of its root host.
func MakesOwner(record *Record) bool { return record.Authoritative && record.Zone != "" }

// Next returns a host's owners, given the namespaces that have an authoritative record in the zone
// now, and those that have a source record. Both are sorted.
//
// The operator deletes an authoritative record when it is empty, as happens in a failover. So an
// owner stays one until it has no source record either, and another namespace has taken over.
func (o OwnerNamespaces) Next(withAuthoritative, withSource []string) OwnerNamespaces {
	if len(withAuthoritative) == 0 {
		return o
	}
	next := slices.Clone(withAuthoritative)
	for _, namespace := range o {
		if _, hasSource := slices.BinarySearch(withSource, namespace); hasSource {
			next = append(next, namespace)
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

// Include reports whether a namespace may speak for the host.
func (o OwnerNamespaces) Include(namespace string) bool {
	_, isOwner := slices.BinarySearch(o, namespace)
	return isOwner || len(o) == 0
}

// WhyNot returns why a source record may not speak for the host, or "" if it may.
func (o OwnerNamespaces) WhyNot(record *Record) string {
	// The operator has found such a record a zone with a provider of its own, and publishes it there.
	hasOtherProvider := !record.Delegated && record.ZoneDomain != ""
	if hasOtherProvider || o.Include(record.Key.Namespace) {
		return ""
	}
	const shown = 3
	return fmt.Sprintf("%s belongs to namespace %s, and the operator has put no authoritative record for it from %s into the zone",
		dnsutil.Display(record.RootHost), strings.Join(o[:min(len(o), shown)], ", "), record.Key.Namespace)
}
