package dtc

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/infoblox/wapi"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// The extensible attributes that make a server ours.
const (
	InstallationAttribute = "ActiveGroupsInstallation"
	ScopeAttribute        = "ActiveGroupsScope"
	GroupAttribute        = "ActiveGroupsGroup"
)

// inventoryLife bounds how long a rename or a new hold goes unnoticed in a long run of tasks.
const inventoryLife = 5 * time.Second

// inventory is our servers at one moment.
type inventory struct {
	taken   time.Time
	byScope map[string][]wapi.Server
	notes   []string
}

// refreshInventory lists the servers, unless that has been done since the given time.
func (m *mirror) refreshInventory(ctx context.Context, since time.Time) error {
	now := time.Now()
	if taken := m.inventory.taken; taken.After(since) && now.Sub(taken) < inventoryLife {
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
	scope, lacking := dnsutil.Canonical(s.Attribute(ScopeAttribute)), ""
	switch {
	case s.Attribute(InstallationAttribute) != installation:
		lacking = InstallationAttribute
	case dnsutil.CheckName(scope) != nil:
		lacking = ScopeAttribute
	case policy.CheckGroup(groupOf(s)) != nil:
		lacking = GroupAttribute
	default:
		inv.byScope[scope] = append(inv.byScope[scope], s)
		return
	}
	inv.notes = append(inv.notes, fmt.Sprintf("server %q is left alone, because its %s is missing or is not one valid name", s.Name, lacking))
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
			delete(m.unseen, s.Name)
		}
		if s.unseen = m.unseen[s.Name]; !s.Held {
			var err error
			if s.state, err = m.grid.State(ctx, s.Ref); err != nil {
				return plan{}, fmt.Errorf("cannot read the state of server %q: %w", s.Name, err)
			}
		}
		servers = append(servers, s)
	}
	return makePlan(name, servers, m.config.MinEnabled), nil
}

// group trusts a group's absence only if the cluster of that name is in sight.
// Otherwise it may be in a cluster that this process has never seen.
func (m *mirror) group(d *decide.Decision, name string) decide.Group {
	if i := slices.IndexFunc(d.Groups, func(g decide.Group) bool { return g.Name == name }); i >= 0 {
		return d.Groups[i]
	}
	return decide.Group{Name: name, InSight: m.inSight(name)}
}
