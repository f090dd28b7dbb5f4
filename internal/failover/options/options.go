// Package options reads the activegroups stanza, for the plugin and for the
// command line, which decides as the servers do.
package options

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coredns/caddy/caddyfile"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/pluginutil/corefile"
)

// ActiveGroups is one `activegroups` stanza.
type ActiveGroups struct {
	Zones []string
	Steer bool
	// Status is the status page's address, if any.
	Status string
	Engine engine.Config

	// Stanza is for errors that show only at start-up.
	Stanza corefile.Stanza
}

// Parse reads the stanza in a server block with these keys.
func Parse(tokens *caddyfile.Dispenser, serverBlock []string) (*ActiveGroups, error) {
	stanzas, err := corefile.Read(tokens)
	if err != nil {
		return nil, err
	}
	if len(stanzas) > 1 {
		return nil, stanzas[1].Errorf("may be used only once in a server block")
	}
	stanza := stanzas[0]

	cfg := &ActiveGroups{Steer: true, Stanza: stanza, Engine: engine.Config{
		TTL:    10,
		Grace:  5 * time.Second,
		Verify: model.VerifyLost,
		Policy: decide.Policy{Require: decide.RequireAll},
		Nudge:  true,
	}}
	if cfg.Zones, err = stanza.Zones(serverBlock); err != nil {
		return nil, err
	}
	if err := stanza.Apply(cfg.options()); err != nil {
		return nil, err
	}

	e := &cfg.Engine
	if e.Cluster == "" {
		return nil, stanza.Errorf("this cluster has no name; expected `cluster NAME` in the block")
	}
	if e.Namespaces == nil {
		if e.Namespaces, err = stanza.WatchNamespaces(); err != nil {
			return nil, err
		}
	}
	// With both off, the plugin only answers the TXT.
	e.Events = e.Nudge || cfg.Steer
	// Skipping our own name lets one Corefile serve every cluster.
	e.Peers = slices.DeleteFunc(e.Peers, func(p engine.Peer) bool { return p.Name == e.Cluster })
	if len(e.Peers) > engine.MaxPeers {
		return nil, stanza.Find("peers").Errorf("%d peers are over the limit of %d", len(e.Peers), engine.MaxPeers)
	}
	return cfg, nil
}

func (c *ActiveGroups) options() map[string]corefile.Option {
	e := &c.Engine
	return map[string]corefile.Option{
		"cluster":        corefile.Single("NAME", func(name string) error { e.Cluster = name; return decide.CheckGroup(name) }),
		"kubeconfig":     corefile.Kubeconfig(&e.Local),
		"peers":          {Usage: "NAME=FILE[:CONTEXT]...", Min: 1, Max: corefile.Many, Repeatable: true, Set: c.addPeers},
		"peer_secrets":   {Usage: "NAMESPACE [SELECTOR]", Min: 1, Max: 2, Set: c.setPeerSecrets},
		"insecure_peers": corefile.Flag(&e.InsecurePeers),
		"namespaces":     {Usage: "NAMESPACE...", Min: 1, Max: corefile.Many, Repeatable: true, Set: c.addNamespaces},
		"ttl":            corefile.Seconds(&e.TTL, 0),
		"require":        corefile.OneOf(&e.Policy.Require, decide.RequireAll, decide.RequireAny),
		"grace":          corefile.Duration(&e.Grace),
		"verify":         corefile.OneOf(&e.Verify, model.VerifyLost, model.VerifyAlways, model.VerifyOff),
		"fall":           corefile.Duration(&e.Policy.Fall),
		"rise":           corefile.Duration(&e.Policy.Rise),
		"priority":       {Usage: "GROUP[,GROUP...]...", Min: 1, Max: corefile.Many, Set: c.setPriority},
		"drain":          {Usage: "GROUP...", Min: 1, Max: corefile.Many, Repeatable: true, Set: c.addDrain},
		"steer":          corefile.OnOff(&c.Steer),
		"nudge":          corefile.OnOff(&e.Nudge),
		"status":         corefile.Single("ADDRESS", c.setStatus),
	}
}

func (c *ActiveGroups) addPeers(args []string) error {
	for _, arg := range args {
		name, location, _ := strings.Cut(arg, "=")
		// OpenShift's and EKS's context names hold colons; file names seldom do.
		file, context, _ := strings.Cut(location, ":")
		if file == "" {
			return fmt.Errorf("%q names no file", arg)
		}
		if err := decide.CheckGroup(name); err != nil {
			return err
		}
		if slices.ContainsFunc(c.Engine.Peers, func(p engine.Peer) bool { return p.Name == name }) {
			return fmt.Errorf("peer %q is listed twice", name)
		}
		c.Engine.Peers = append(c.Engine.Peers, engine.Peer{Name: name, Source: kube.Source{File: file, Context: context}})
	}
	return nil
}

func (c *ActiveGroups) setPeerSecrets(args []string) error {
	namespace, err := corefile.Namespaces(args[0])
	if err != nil {
		return err
	}
	if len(namespace) != 1 {
		return errors.New("it takes one namespace")
	}
	c.Engine.PeerSecrets = kube.Selection{Namespaces: namespace, Labels: api.PeerLabel + "=true"}
	if len(args) == 2 {
		if _, err := labels.Parse(args[1]); err != nil {
			return fmt.Errorf("%q is not a label selector: %w", args[1], err)
		}
		c.Engine.PeerSecrets.Labels = args[1]
	}
	return nil
}

func (c *ActiveGroups) addNamespaces(args []string) (err error) {
	if c.Engine.Namespaces, err = corefile.Namespaces(append(args, c.Engine.Namespaces...)...); err == nil && c.Engine.Namespaces == nil {
		return errors.New("it names no namespace")
	}
	return err
}

func (c *ActiveGroups) setPriority(args []string) (err error) {
	c.Engine.Policy.Priority, err = decide.ParsePriority(strings.Join(args, " "))
	return err
}

func (c *ActiveGroups) addDrain(args []string) (err error) {
	c.Engine.Policy.Drain, err = decide.ParseGroups(strings.Join(append(args, c.Engine.Policy.Drain...), ","))
	return err
}

func (c *ActiveGroups) setStatus(address string) error {
	_, port, err := net.SplitHostPort(address)
	if _, errPort := strconv.ParseUint(port, 10, 16); err != nil || errPort != nil {
		return fmt.Errorf("%q is not an address and port, such as :8282 or localhost:8282", address)
	}
	c.Status = address
	return nil
}
