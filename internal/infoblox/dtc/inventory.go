package dtc

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/infoblox/wapi"
	"example.com/coredns-activegroups/internal/object"
)

// The extensible attributes that make a server ours.
const (
	InstallationAttribute = "ActiveGroupsInstallation"
	ScopeAttribute        = "ActiveGroupsScope"
	GroupAttribute        = "ActiveGroupsGroup"
)

// maxInventoryAge limits how long a rename or a new hold goes unnoticed in a long run of tasks.
const maxInventoryAge = 5 * time.Second

// inventory is our servers at one moment.
type inventory struct {
	taken   time.Time
	byScope map[string][]wapi.Server
	notes   []string
}

// refreshInventory lists the servers, unless that has been done since the given time.
func (m *mirror) refreshInventory(ctx context.Context, since time.Time) error {
	now := time.Now()
	taken := m.inventory.taken
	if taken.After(since) && now.Sub(taken) < maxInventoryAge {
		return nil
	}
	servers, err := m.grid.Servers(ctx, InstallationAttribute, m.config.Installation)
	if err != nil {
		return fmt.Errorf("cannot list the servers: %w", err)
	}
	m.inventory = inventory{taken: now, byScope: map[string][]wapi.Server{}}
	for _, s := range servers {
		m.inventory.add(s, m.config.Installation)
	}
	if len(servers) == 0 {
		m.inventory.notes = []string{fmt.Sprintf("no server has %s = %q", InstallationAttribute, m.config.Installation)}
	}
	return nil
}

func (inv *inventory) add(s wapi.Server, installation string) {
	scope := dnsutil.Canonical(s.Attribute(ScopeAttribute))
	var badAttribute string
	switch {
	case s.Attribute(InstallationAttribute) != installation:
		badAttribute = InstallationAttribute
	case dnsutil.CheckName(scope) != nil:
		badAttribute = ScopeAttribute
	case object.CheckGroup(groupOf(s)) != nil:
		badAttribute = GroupAttribute
	default:
		inv.byScope[scope] = append(inv.byScope[scope], s)
		return
	}
	note := fmt.Sprintf("server %q is left alone, because its %s is missing or is not one valid name", s.Name, badAttribute)
	inv.notes = append(inv.notes, note)
}

func groupOf(s wapi.Server) string { return strings.TrimSpace(s.Attribute(GroupAttribute)) }

// plan reads the state of a scope's servers, and plans for them.
func (m *mirror) plan(ctx context.Context, scope string, d *decide.Decision) (plan, error) {
	name := dnsutil.Display(scope)
	if len(m.inventory.byScope[scope]) == 0 {
		return plan{scope: name}, nil
	}
	if d == nil {
		return plan{scope: name, notes: []string{name + ": no cluster has this scope, so its servers are left alone"}}, nil
	}
	var servers []*server
	for _, listed := range m.inventory.byScope[scope] {
		s := &server{Server: listed, group: m.group(d, groupOf(listed))}
		if s.group.InSight {
			delete(m.outOfSightWrites, s.Name)
		}
		s.outOfSightWrites = m.outOfSightWrites[s.Name]
		if !s.Held {
			state, err := m.grid.State(ctx, s.Ref)
			if err != nil {
				return plan{}, fmt.Errorf("cannot read the state of server %q: %w", s.Name, err)
			}
			s.state = state
		}
		servers = append(servers, s)
	}
	return makePlan(name, servers, m.config.MinEnabled), nil
}

// group returns a group's part of a decision. A group that the decision lacks counts as in sight only
// if the cluster of that name is. Otherwise it may be in a cluster that this process has never seen.
func (m *mirror) group(d *decide.Decision, name string) decide.Group {
	if i := slices.IndexFunc(d.Groups, func(g decide.Group) bool { return g.Name == name }); i >= 0 {
		return d.Groups[i]
	}
	return decide.Group{Name: name, InSight: m.inSight(name), Latched: d.Latch.KeepsOut(name)}
}
