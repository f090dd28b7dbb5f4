package kuadrant

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/plugin/pkg/fall"
	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/config"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/process"
	"example.com/coredns-activegroups/internal/zone"
)

// settings is one `kuadrant` stanza.
type settings struct {
	zones       []string
	credentials kube.Credentials
	namespaces  []string
	mailbox     string
	nameServers []zone.NameServer
	// namesNoServer is set by `nameserver none`.
	namesNoServer bool
	maxTTL        uint32
	// fallthroughZones is empty unless missing names go to the next plugin.
	fallthroughZones []string

	// credentialsLine is where a problem with the credentials is reported.
	credentialsLine config.Line
}

func parse(c *caddy.Controller) ([]*settings, error) {
	stanzas, err := config.ReadStanzas(&c.Dispenser)
	if err != nil {
		return nil, err
	}
	var configs []*settings
	for _, stanza := range stanzas {
		cfg, err := parseStanza(stanza, c.ServerBlockKeys)
		if err != nil {
			return nil, err
		}
		// As with Kuadrant's plugin, a later stanza for a zone replaces an earlier one.
		for _, earlier := range configs {
			earlier.zones = slices.DeleteFunc(earlier.zones, func(z string) bool { return slices.Contains(cfg.zones, z) })
		}
		configs = append(configs, cfg)
	}
	return configs, nil
}

func parseStanza(stanza config.Stanza, serverBlock []string) (cfg *settings, err error) {
	cfg = &settings{credentialsLine: stanza.Find("kubeconfig")}
	cfg.zones, err = process.ZonesOf(stanza, serverBlock)
	if err != nil {
		return nil, err
	}
	cfg.namespaces, err = stanza.WatchNamespaces()
	if err != nil {
		return nil, err
	}
	return cfg, stanza.Apply(map[string]config.Option{
		"kubeconfig":  config.Kubeconfig(&cfg.credentials),
		"rname":       config.Single("EMAIL", cfg.setMailbox),
		"nameserver":  {Usage: "NAME [IP...]", Min: 1, Max: config.Many, Repeatable: true, Set: cfg.addNameServer},
		"fallthrough": {Usage: "[ZONES...]", Max: config.Many, Set: cfg.setFallthrough},
		"max_ttl":     config.Seconds(&cfg.maxTTL, 1),
	})
}

func (c *settings) zoneConfig(origin string) zone.Config {
	return zone.Config{Origin: origin, Mailbox: c.mailbox, NameServers: c.nameServers, NamesNoServer: c.namesNoServer, MaxTTL: c.maxTTL}
}

// setMailbox takes an e-mail address, or the domain name that stands for one
// (RFC 1035, 8).
func (c *settings) setMailbox(email string) error {
	mailbox := dnsutil.Canonical(email)
	if user, domain, isEmail := strings.Cut(mailbox, "@"); isEmail {
		if err := dnsutil.CheckName(domain); err != nil {
			return err
		}
		mailbox = strings.ReplaceAll(user, ".", `\.`) + "." + domain
	}
	if labels, ok := dns.IsDomainName(mailbox); !ok || labels < 2 {
		return fmt.Errorf("%q is not an e-mail address", email)
	}
	c.mailbox = mailbox
	return nil
}

func (c *settings) setFallthrough(zones []string) error {
	for _, arg := range zones {
		if !process.IsZone(arg) {
			return fmt.Errorf("%q is not a zone", arg)
		}
	}
	var through fall.F
	through.SetZonesFromArgs(zones)
	c.fallthroughZones = through.Zones
	return nil
}

func (c *settings) addNameServer(args []string) error {
	if slices.Equal(args, []string{"none"}) {
		c.namesNoServer = true
		return nil
	}
	server := zone.NameServer{Name: dnsutil.Canonical(args[0])}
	if _, err := netip.ParseAddr(args[0]); err == nil {
		return errors.New("the name comes before the addresses")
	}
	if err := dnsutil.CheckName(server.Name); err != nil {
		return err
	}
	if dns.CountLabel(server.Name) < 2 {
		example := dnsutil.Display(dnsutil.Join(args[0], c.zones[0]))
		return fmt.Errorf("%q is not a full name, such as %s", args[0], example)
	}
	for _, arg := range args[1:] {
		address, err := netip.ParseAddr(arg)
		if err != nil || address.Zone() != "" {
			return fmt.Errorf("%q is not an IP address", arg)
		}
		server.Addresses = append(server.Addresses, address.Unmap())
	}
	if len(server.Addresses) > 0 && dnsutil.Closest(c.zones, server.Name) == "" {
		return fmt.Errorf("%s is outside the zone, so its addresses cannot be served here", args[0])
	}
	c.nameServers = append(c.nameServers, server)
	return nil
}
