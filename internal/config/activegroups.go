package config

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coredns/caddy/caddyfile"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// ActiveGroups is one `activegroups` stanza.
type ActiveGroups struct {
	policy.Config
	Steer bool
	// StatusAddress is where the status page is served, if anywhere.
	StatusAddress string

	// Stanza has the zones, and words the errors that show only at start-up.
	Stanza Stanza
}

// ParseActiveGroups reads the stanza of one server block. It leaves the zones to the caller.
func ParseActiveGroups(tokens *caddyfile.Dispenser) (*ActiveGroups, error) {
	stanzas, err := ReadStanzas(tokens)
	if err != nil {
		return nil, err
	}
	if len(stanzas) > 1 {
		return nil, stanzas[1].Errorf("may be used only once in a server block")
	}
	stanza := stanzas[0]

	a := &ActiveGroups{Config: policy.Defaults(), Steer: true, Stanza: stanza}
	if err := stanza.Apply(a.options()); err != nil {
		return nil, err
	}
	if a.LocalCluster == "" {
		return nil, stanza.Errorf("this cluster has no name; expected `cluster NAME` in the block")
	}
	if a.Namespaces == nil {
		namespaces, err := stanza.WatchNamespaces()
		if err != nil {
			return nil, err
		}
		a.Namespaces = namespaces
	}
	a.Writes = a.Nudge || a.Steer
	a.Policy.HasRise = slices.ContainsFunc(stanza.Options, func(line Line) bool { return line.Name == "rise" })
	// Skipping our own name lets one Corefile serve every cluster.
	a.Peers = slices.DeleteFunc(a.Peers, func(peer policy.Peer) bool { return strings.EqualFold(peer.Name, a.LocalCluster) })
	if len(a.Peers) > object.MaxPeers {
		return nil, stanza.Find("peers").Errorf("%d peers are over the limit of %d", len(a.Peers), object.MaxPeers)
	}
	return a, nil
}

func (a *ActiveGroups) options() map[string]Option {
	return map[string]Option{
		"cluster":        Single("NAME", a.setCluster),
		"kubeconfig":     Kubeconfig(&a.LocalCredentials),
		"peers":          {Usage: "NAME=FILE[:CONTEXT]...", Min: 1, Max: Many, Repeatable: true, Set: a.addPeers},
		"peer_secrets":   {Usage: "NAMESPACE [SELECTOR]", Min: 1, Max: 2, Set: a.setPeerSecrets},
		"insecure_peers": Flag(&a.InsecurePeers),
		"namespaces":     {Usage: "NAMESPACE...", Min: 1, Max: Many, Repeatable: true, Set: a.addNamespaces},
		"allow":          {Usage: "NAME NAMESPACE...", Min: 2, Max: Many, Repeatable: true, Set: a.addAllow},
		"ttl":            Seconds(&a.TTL, 0),
		"require":        OneOf(&a.Policy.Require, object.RequireAll, object.RequireMost, object.RequireAny),
		"grace":          Duration(&a.Grace),
		"verify":         OneOf(&a.Policy.Verify, policy.VerifyLost, policy.VerifyAlways, policy.VerifyOff),
		"within":         Single("DURATION", a.setWithin),
		"fall":           Duration(&a.Policy.Fall),
		"rise":           Duration(&a.Policy.Rise),
		"priority":       {Usage: "GROUP[,GROUP...]...", Min: 1, Max: Many, Set: a.setPriority},
		"drain":          {Usage: "GROUP...", Min: 1, Max: Many, Repeatable: true, Set: a.addDrain},
		"steer":          OnOff(&a.Steer),
		"nudge":          OnOff(&a.Nudge),
		"state":          Single("DIRECTORY", a.setState),
		"status":         Single("ADDRESS", a.setStatus),
	}
}

func (a *ActiveGroups) setCluster(name string) error {
	a.LocalCluster = object.AsTyped(name)
	return object.CheckGroup(a.LocalCluster)
}

func (a *ActiveGroups) addPeers(args []string) error {
	for _, arg := range splitPeers(args) {
		name, location, _ := strings.Cut(arg, "=")
		name, location = object.AsTyped(name), strings.Trim(location, quotes)
		// OpenShift's and EKS's context names hold colons; file names seldom do.
		file, context, _ := strings.Cut(location, ":")
		if file == "" {
			return fmt.Errorf("%q names no file", arg)
		}
		if err := object.CheckGroup(name); err != nil {
			return err
		}
		if slices.ContainsFunc(a.Peers, func(peer policy.Peer) bool { return strings.EqualFold(peer.Name, name) }) {
			return fmt.Errorf("peer %q is listed twice", name)
		}
		a.Peers = append(a.Peers, policy.Peer{Name: name, Credentials: kube.Credentials{File: file, Context: context}})
	}
	return nil
}

func (a *ActiveGroups) setPeerSecrets(args []string) error {
	namespaces, err := Namespaces(args[0])
	if err != nil {
		return err
	}
	if len(namespaces) != 1 {
		return errors.New("it takes one namespace")
	}
	selector := object.PeerLabel + "=true"
	if len(args) == 2 {
		selector = args[1]
	}
	if _, err := labels.Parse(selector); err != nil {
		return fmt.Errorf("%q is not a label selector: %w", selector, err)
	}
	a.PeerSecrets = kube.Selection{Namespaces: namespaces, Labels: selector}
	return nil
}

func (a *ActiveGroups) addNamespaces(args []string) error {
	namespaces, err := Namespaces(slices.Concat(args, a.Namespaces)...)
	if err != nil {
		return err
	}
	if len(namespaces) == 0 {
		return errors.New("it names no namespace")
	}
	a.Namespaces = namespaces
	return nil
}

func (a *ActiveGroups) addAllow(args []string) error {
	name := dnsutil.Canonical(args[0])
	if base, isWildcard := strings.CutPrefix(name, "*."); isWildcard && base != "" {
		return fmt.Errorf("%q is a wildcard; %s covers all that is below it", args[0], dnsutil.Display(base))
	}
	if err := checkFullName(name); err != nil {
		return err
	}
	namespaces, err := Namespaces(slices.Concat(args[1:], a.Allow[name])...)
	if err != nil {
		return err
	}
	if len(namespaces) == 0 {
		return errors.New("it names no namespace")
	}
	if a.Allow == nil {
		a.Allow = object.Allow{}
	}
	a.Allow[name] = namespaces
	return nil
}

// checkFullName refuses a name of one label, a pattern and a network, because a line for one would protect nothing.
func checkFullName(name string) error {
	if name == "." {
		return nil
	}
	_, _, err := net.ParseCIDR(dnsutil.Display(name))
	isNetwork := err == nil
	if isNetwork || strings.ContainsAny(name, ",=*") || dnsutil.Parent(name) == "." {
		return fmt.Errorf("%q is not one full name, such as echo.k.example.com", dnsutil.Display(name))
	}
	return dnsutil.CheckName(name)
}

func (a *ActiveGroups) setWithin(arg string) error {
	within, err := time.ParseDuration(arg)
	if err != nil || within < object.ShortestWithin || within > object.LongestWithin {
		return fmt.Errorf("%q is not a duration from 5s to 24h, such as 10s", arg)
	}
	a.Policy.Within = within
	return nil
}

func (a *ActiveGroups) setPriority(args []string) (err error) {
	a.Policy.Priority, err = object.ParsePriority(strings.Join(args, " "))
	return err
}

func (a *ActiveGroups) addDrain(args []string) (err error) {
	a.Policy.Drain, err = object.ParseGroups(strings.Join(slices.Concat(args, a.Policy.Drain), ","))
	return err
}

// setState does not look at the directory. Trouble with it must never fail a start.
func (a *ActiveGroups) setState(directory string) error {
	if directory == "" {
		return errors.New("it names no directory")
	}
	if directory == "on" || directory == "off" {
		return fmt.Errorf("%q is not a directory; name one, or leave the line out to keep no state", directory)
	}
	a.StateDirectory = filepath.Clean(directory)
	return nil
}

func (a *ActiveGroups) setStatus(address string) error {
	_, port, errAddress := net.SplitHostPort(address)
	_, errPort := strconv.ParseUint(port, 10, 16)
	if errAddress != nil || errPort != nil {
		return fmt.Errorf("%q is not an address and port, such as :8282 or localhost:8282", address)
	}
	a.StatusAddress = address
	return nil
}
