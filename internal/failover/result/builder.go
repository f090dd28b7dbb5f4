package result

import (
	"slices"
	"time"

	"github.com/tidwall/btree"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// Builder makes each Decisions from the one before, and notes what changed. It
// keeps them in copy-on-write trees, so a change costs the same however many
// hosts there are. It is not safe for concurrent use.
type Builder struct {
	next    Decisions
	changes Changes
}

// treeDegree is half the library's default. Each decision copies the nodes that it changes, and most change one host.
const treeDegree = 16

// NewBuilder returns a builder that holds nothing.
func NewBuilder() *Builder {
	// Only the builder writes, and never to a tree that it has handed out.
	options := btree.Options{NoLocks: true, Degree: treeDegree}
	return &Builder{next: Decisions{
		hosts:    btree.NewMap[string, *Host](treeDegree),
		gateways: new(btree.Map[object.ID, Gateway]),
		data:     new(btree.Map[string, []*object.Record]),
		policies: new(btree.Map[string, *Policy]),
		scopes:   btree.NewBTreeGOptions(scopeSortsBefore, options),
		problems: btree.NewBTreeGOptions(problemSortsBefore, options),
	}}
}

// SetHost stores a host, which must not be changed afterwards.
func (b *Builder) SetHost(host *Host) {
	b.next.hosts.Set(host.Name, host)
	b.changes.Hosts = append(b.changes.Hosts, host.Name)
}

// DeleteHost removes a host, if it is there.
func (b *Builder) DeleteHost(name string) {
	if _, deleted := b.next.hosts.Delete(name); deleted {
		b.changes.Hosts = append(b.changes.Hosts, name)
	}
}

// SetGateway stores a gateway.
func (b *Builder) SetGateway(gateway Gateway) { b.next.gateways.Set(gateway.ID, gateway) }

// DeleteGateway removes a gateway, if it is there.
func (b *Builder) DeleteGateway(id object.ID) { b.next.gateways.Delete(id) }

// SetBlind stores Decisions.Blind.
func (b *Builder) SetBlind(blind bool) {
	b.changes.News = b.changes.News || blind != b.next.Blind
	b.next.Blind = blind
}

// NoteNews sets Changes.News.
func (b *Builder) NoteNews() { b.changes.News = true }

// SetDataRecords stores a root host's source records that have no address, in place of those that it had.
func (b *Builder) SetDataRecords(host string, records []*object.Record) {
	if slices.Equal(b.next.DataRecords(host), records) {
		return
	}
	if len(records) == 0 {
		b.next.data.Delete(host)
	} else {
		b.next.data.Set(host, records)
	}
	b.changes.Hosts = append(b.changes.Hosts, host)
}

// SetScope stores a scope, which must not be changed afterwards. before is the
// decision that it replaces, if any. After a reload that is the old server's.
func (b *Builder) SetScope(scope *Scope, before *decide.Decision, now time.Time) {
	old, replaced := b.next.scopes.Get(scope)
	// Storing it again would copy the tree's nodes, while older results keep theirs.
	if !replaced || !old.isMadeOfSameParts(scope) {
		b.next.scopes.Set(scope)
	}
	change := ScopeChange{Name: scope.Name, Before: before, After: scope.Decision, Time: now}
	b.changes.Scopes = append(b.changes.Scopes, change)
	if change.Moved() || !replaced {
		b.next.SetsChangedAt = now
	}
}

// DeleteScope removes a scope, if it is there.
func (b *Builder) DeleteScope(name string, now time.Time) {
	if old, deleted := b.next.scopes.Delete(&Scope{Name: name}); deleted {
		b.changes.Scopes = append(b.changes.Scopes, ScopeChange{Name: name, Before: old.Decision, Time: now})
		b.next.SetsChangedAt = now
	}
}

// SetPolicy stores a policy, which must not be changed afterwards. Given nil, it removes it.
func (b *Builder) SetPolicy(key kube.Key, p *Policy) {
	if p == nil {
		b.next.policies.Delete(key.String())
	} else {
		b.next.policies.Set(key.String(), p)
	}
	b.changes.Rules = true
}

// SetDrains stores every cluster's Drains.
func (b *Builder) SetDrains(drains []Copy[*object.Drain]) {
	b.next.Drains = drains
	b.changes.Rules = true
}

// AddProblem stores a problem that has just appeared.
func (b *Builder) AddProblem(problem Problem) { b.next.problems.Set(problem) }

// DeleteProblem removes a problem that has ended.
func (b *Builder) DeleteProblem(problem Problem) { b.next.problems.Delete(problem) }

// Build returns all that the builder holds, and what has changed since the last call.
func (b *Builder) Build() (Decisions, Changes) {
	decisions := Decisions{
		SetsChangedAt: b.next.SetsChangedAt,
		hosts:         b.next.hosts.Copy(),
		gateways:      b.next.gateways.Copy(),
		Blind:         b.next.Blind,
		data:          b.next.data.Copy(),
		Drains:        b.next.Drains,
		policies:      b.next.policies.Copy(),
		scopes:        b.next.scopes.Copy(),
		problems:      b.next.problems.Copy(),
	}
	changes := b.changes
	b.changes = Changes{}
	return decisions, changes
}
