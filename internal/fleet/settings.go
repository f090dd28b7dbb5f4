package fleet

import (
	"cmp"
	"context"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/coredns/caddy/caddyfile"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/decide"
	"example.com/coredns-activegroups/internal/engine"
	"example.com/coredns-activegroups/internal/model"
	"example.com/coredns-activegroups/internal/options"
)

// Settings are the options that the name servers decide with.
type Settings struct {
	engine.Config
	// Note says why they are only the defaults, if they are.
	Note string
}

// findServer passes over errors: a secondary has no name server, and the caller
// may not be allowed to see it.
func (c *Cluster) findServer(ctx context.Context, namespace string) {
	if config, err := c.Core.ConfigMaps(namespace).Get(ctx, ServerName, metav1.GetOptions{}); err == nil {
		c.corefile = config.Data["Corefile"]
	}
	service, err := c.Core.Services(namespace).Get(ctx, ServerName, metav1.GetOptions{})
	if err != nil || len(service.Status.LoadBalancer.Ingress) == 0 {
		return
	}
	ingress := service.Status.LoadBalancer.Ingress[0]
	for _, port := range service.Spec.Ports {
		if port.Protocol == "UDP" {
			c.nameServers = append(c.nameServers, net.JoinHostPort(cmp.Or(ingress.IP, ingress.Hostname), strconv.Itoa(int(port.Port))))
		}
	}
}

// HasServer reports whether the cluster runs a name server.
func (c *Cluster) HasServer() bool { return c.corefile != "" || len(c.nameServers) > 0 }

// The pod's variables and imports are not ours to read.
var (
	variable = regexp.MustCompile(`\{[$%][^}]*\}`)
	imports  = regexp.MustCompile(`(?m)^\s*import\s.*$`)
)

func (f *Fleet) readSettings() Settings {
	settings := Settings{Note: "no Corefile with an activegroups stanza was found, so default options are assumed"}
	settings.Policy.Require, settings.Nudge = decide.RequireAll, true
	for _, c := range f.Reachable() {
		text := imports.ReplaceAllString(variable.ReplaceAllString(c.corefile, "unknown"), "")
		blocks, err := caddyfile.Parse("Corefile", strings.NewReader(text), nil)
		for _, block := range blocks {
			if tokens := block.Tokens["activegroups"]; len(tokens) > 0 {
				var parsed *options.ActiveGroups
				if parsed, err = options.Parse(new(caddyfile.NewDispenserTokens("Corefile", tokens)), block.Keys); err == nil {
					return Settings{Config: parsed.Engine}
				}
			}
		}
		if err != nil {
			settings.Note = "the Corefile in " + c.Name + " cannot be read, so default options are assumed: " + err.Error()
		}
	}
	return settings
}

// Model returns the decision on what was read. With no history to go by, it
// applies neither `fall` nor `rise`.
func (f *Fleet) Model() *model.Model {
	policy := f.Settings.Policy
	policy.Fall, policy.Rise = 0, 0
	m := model.New(model.Config{Policy: policy, Verify: model.VerifyOff})
	for _, c := range f.Reachable() {
		m.AddCluster(c.Name)
		m.SetSight(c.Name, model.InSight, true)
		for _, record := range c.Records {
			m.SetRecord(c.Name, record.Key, record.Record)
		}
		for _, probe := range c.Probes {
			m.SetProbe(c.Name, probe.Key, probe)
		}
	}
	m.Decide(time.Time{})
	return m
}

// NameServers returns the addresses of the clusters' LoadBalancer Services.
func (f *Fleet) NameServers() []string {
	var addresses []string
	for _, c := range f.Reachable() {
		addresses = append(addresses, c.nameServers...)
	}
	return addresses
}
