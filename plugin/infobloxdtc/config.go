package infobloxdtc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coredns/caddy/caddyfile"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/coredns-activegroups/internal/config"
	"example.com/coredns-activegroups/internal/infoblox/dtc"
	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/infoblox/wapi"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

func parse(tokens *caddyfile.Dispenser) (dtc.Config, config.Stanza, error) {
	parsed := dtc.Config{ //nolint:gosec // Credentials is a directory
		Credentials: "/etc/infoblox", Mode: dtc.DryRun, Lease: proposal.DefaultLease,
		Debounce: 2 * time.Second, Resync: time.Minute, Rate: 10, MinEnabled: 1,
	}
	stanzas, err := config.ReadStanzas(tokens)
	if err != nil {
		return parsed, config.Stanza{}, err
	}
	stanza := stanzas[0]
	switch {
	case len(stanzas) > 1:
		return parsed, stanza, stanzas[1].Errorf("may be used only once in a server block")
	case len(stanza.Args) > 0:
		return parsed, stanza, stanza.Errorf("it takes no arguments; options go between braces, one to a line")
	}
	if err := stanza.Apply(options(&parsed)); err != nil {
		return parsed, stanza, err
	}
	switch {
	case parsed.Grid.Host == "":
		err = stanza.Errorf("the grid has no address; expected `grid URL` in the block")
	case parsed.Installation == "":
		err = stanza.Errorf("this installation has no name; expected `installation NAME` in the block")
	case parsed.Resync < time.Second:
		err = stanza.Find("resync").Errorf("%s is too often; expected 1s or more", parsed.Resync)
	}
	return parsed, stanza, err
}

func options(c *dtc.Config) map[string]config.Option {
	return map[string]config.Option{
		"grid": config.Single("https://HOST/wapi/vVERSION", func(arg string) error {
			grid, err := wapi.ParseURL(arg)
			if err == nil {
				c.Grid = *grid
			}
			return err
		}),
		"installation": config.Single("NAME", func(name string) error {
			c.Installation = name
			if len(validation.IsValidLabelValue(name)) > 0 {
				return fmt.Errorf("%q is not a name of up to 63 letters, digits, dots, dashes and underscores", name)
			}
			return nil
		}),
		"credentials": config.Single("DIRECTORY", func(dir string) error { c.Credentials = dir; return nil }),
		"mode":        config.OneOf(&c.Mode, dtc.DryRun, dtc.Approve, dtc.Apply),
		"lease": {
			Usage: "NAMESPACE NAME", Min: 2, Max: 2,
			Set: func(args []string) error { return setLease(c, args[0], args[1]) },
		},
		"writers": {
			Usage: "CLUSTER...", Min: 1, Max: config.Many,
			Set: func(args []string) error { return setWriters(c, args) },
		},
		"debounce":    config.Duration(&c.Debounce),
		"resync":      config.Duration(&c.Resync),
		"rate":        positive("REQUESTS", &c.Rate),
		"min_enabled": positive("SERVERS", &c.MinEnabled),
	}
}

func setLease(c *dtc.Config, namespace, name string) error {
	c.Lease = kube.Key{Namespace: namespace, Name: name}
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q is not a valid namespace and name", c.Lease.String())
	}
	return nil
}

func setWriters(c *dtc.Config, args []string) error {
	// Commas and spaces both separate names.
	names := strings.ReplaceAll(strings.Join(args, " "), ",", " ")
	for name := range strings.FieldsSeq(names) {
		if err := object.CheckGroup(name); err != nil {
			return err
		}
		if slices.Contains(c.Writers, name) {
			return fmt.Errorf("%q is listed twice", name)
		}
		c.Writers = append(c.Writers, name)
	}
	if len(c.Writers) == 0 {
		return errors.New("it names no cluster")
	}
	return nil
}

func positive(usage string, into *int) config.Option {
	return config.Single(usage, func(arg string) error {
		number, err := strconv.Atoi(arg)
		if err != nil || number < 1 {
			return fmt.Errorf("%q is not a whole number of 1 or more", arg)
		}
		*into = number
		return nil
	})
}
