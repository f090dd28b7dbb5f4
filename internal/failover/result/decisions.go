package result

import (
	"iter"
	"strings"
	"time"

	"github.com/tidwall/btree"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Decisions is every host, scope and problem at one moment. A Builder makes it.
type Decisions struct {
	// SetsChangedAt is when an active set last changed.
	SetsChangedAt time.Time
	// Drains has every cluster's, running or not, sorted by name and cluster.
	Drains []Copy[*object.Drain]

	// Blind is object.StoredVerdicts.Blind.
	Blind bool

	gateways *btree.Map[object.ID, Gateway]
	hosts    *btree.Map[string, *Host]
	data     *btree.Map[string, []*object.Record]
	policies *btree.Map[string, *Policy]
	scopes   *btree.BTreeG[*Scope]
	problems *btree.BTreeG[Problem]
}

// Host returns the host with a canonical name, or nil.
func (d Decisions) Host(name string) *Host {
	host, _ := d.hosts.Get(name)
	return host
}

// Hosts yields every host, sorted by name.
func (d Decisions) Hosts() iter.Seq[*Host] {
	return func(yield func(*Host) bool) {
		d.hosts.Scan(func(_ string, host *Host) bool { return yield(host) })
	}
}

// Gateways yields every gateway that this server connects to.
func (d Decisions) Gateways() iter.Seq[Gateway] {
	return func(yield func(Gateway) bool) {
		d.gateways.Scan(func(_ object.ID, gateway Gateway) bool { return yield(gateway) })
	}
}

// Gateway returns the gateway with an ID, or the zero value if this server does not connect to it.
func (d Decisions) Gateway(id object.ID) Gateway {
	gateway, _ := d.gateways.Get(id)
	return gateway
}

// DataRecords returns a root host's source records that have no address, such as
// an ACME challenge or an MX. They are served whichever groups are active.
func (d Decisions) DataRecords(host string) []*object.Record {
	records, _ := d.data.Get(host)
	return records
}

// Scope returns the scope with a canonical name, or nil.
func (d Decisions) Scope(name string) *Scope {
	scope, _ := d.scopes.Get(&Scope{Name: name})
	return scope
}

// Scopes yields every scope.
func (d Decisions) Scopes() iter.Seq[*Scope] { return d.scopes.Scan }

// HasScopeAtOrBelow reports whether a canonical name is a scope, or has one under it.
func (d Decisions) HasScopeAtOrBelow(name string) bool {
	if d.Scope(name) != nil {
		return true
	}
	suffix := "." + name
	found := false
	d.scopes.Ascend(&Scope{Name: suffix}, func(first *Scope) bool {
		found = strings.HasSuffix(first.Name, suffix)
		return false
	})
	return found
}

// PolicyNamed returns the FailoverPolicy with a namespace and name, or nil.
func (d Decisions) PolicyNamed(key kube.Key) *Policy {
	found, _ := d.policies.Get(key.String())
	return found
}

// Policies yields every FailoverPolicy, sorted by namespace and name.
func (d Decisions) Policies() iter.Seq[*Policy] {
	return func(yield func(*Policy) bool) {
		d.policies.Scan(func(_ string, p *Policy) bool { return yield(p) })
	}
}

// Problems yields every problem, sorted by cluster and text.
func (d Decisions) Problems() iter.Seq[Problem] { return d.problems.Scan }

// scopeSortsBefore compares names from their ends, so that all the scopes under one name are neighbours.
func scopeSortsBefore(a, b *Scope) bool {
	i, j := len(a.Name), len(b.Name)
	// Most names end in the same zone, so that part is skipped a machine word at a time.
	const word = 8
	for i >= word && j >= word && a.Name[i-word:i] == b.Name[j-word:j] {
		i -= word
		j -= word
	}
	for i > 0 && j > 0 {
		if a.Name[i-1] != b.Name[j-1] {
			return a.Name[i-1] < b.Name[j-1]
		}
		i--
		j--
	}
	return len(a.Name) < len(b.Name)
}
