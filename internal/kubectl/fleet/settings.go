package fleet

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/coredns/caddy/caddyfile"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/failover/options"
)

// Settings are the options that the name servers decide with.
type Settings struct {
	engine.Config
	// Note says why they are only the defaults, if they are.
	Note string
}

// The pod's variables and imports are not ours to read.
var (
	variable = regexp.MustCompile(`\{[$%][^}]*\}`)
	imports  = regexp.MustCompile(`(?m)^\s*import\s.*$`)
)

// readSettings parses each cluster's Corefile, and returns the first one's settings.
func (f *Fleet) readSettings() Settings {
	defaults := Settings{Note: "no Corefile with an activegroups stanza was found, so default options are assumed"}
	defaults.Policy.Require, defaults.Nudge = decide.RequireAll, true
	var first *Settings
	for _, c := range f.Reachable() {
		var err error
		if c.Server.Settings, err = c.Server.parse(); err != nil {
			defaults.Note = "the Corefile in " + c.Name + " cannot be read, so default options are assumed: " + err.Error()
		}
		first = cmp.Or(first, c.Server.Settings)
	}
	return *cmp.Or(first, &defaults)
}

func (s *Server) parse() (*Settings, error) {
	text := imports.ReplaceAllString(variable.ReplaceAllString(s.corefile, "unknown"), "")
	blocks, err := caddyfile.Parse("Corefile", strings.NewReader(text), nil)
	for _, block := range blocks {
		tokens := block.Tokens["activegroups"]
		if len(tokens) == 0 {
			continue
		}
		var parsed *options.ActiveGroups
		if parsed, err = options.Parse(new(caddyfile.NewDispenserTokens("Corefile", tokens)), block.Keys); err == nil {
			if len(parsed.Engine.Namespaces) == 0 {
				parsed.Engine.Namespaces = s.watched
			}
			return &Settings{Config: parsed.Engine}, nil
		}
	}
	return nil, err
}

func (s Settings) watches(namespace string) bool {
	return len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, namespace)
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
			if f.Settings.watches(record.Key.Namespace) {
				m.SetRecord(c.Name, record.Key, record.Record)
			}
		}
		for _, probe := range c.Probes {
			if f.Settings.watches(probe.Key.Namespace) {
				m.SetProbe(c.Name, probe.Key, probe)
			}
		}
	}
	m.Decide(time.Time{})
	return m
}
