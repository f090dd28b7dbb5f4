package fleet

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/coredns/caddy/caddyfile"

	"example.com/coredns-activegroups/internal/config"
	"example.com/coredns-activegroups/internal/failover/policy"
)

// Settings are the options that the name servers decide with.
type Settings struct {
	policy.Config
	// StatusAddress is where the status page is served, if anywhere.
	StatusAddress string
	// ServesZone is set if the stanza's server block has the kuadrant plugin, which a witness's lacks.
	ServesZone bool
	// Note says why they are only the defaults, if they are.
	Note string
}

// A Corefile's variables and imports can be resolved only in the pod, so they are taken out before parsing.
var (
	variable = regexp.MustCompile(`\{[$%][^}]*\}`)
	imports  = regexp.MustCompile(`(?m)^\s*import\s.*$`)
)

// unresolvedVariable stands in the settings for a variable's value.
const unresolvedVariable = "unresolved-variable"

// readSettings parses each cluster's Corefile, and returns the first one's settings.
func (f *Fleet) readSettings() Settings {
	defaults := Settings{
		Config: policy.Defaults(),
		Note:   "no Corefile with an activegroups stanza was found, so default options are assumed",
	}
	var first *Settings
	for _, c := range f.Reachable() {
		if c.Server.corefileErr != nil {
			defaults.Note = "no Corefile could be read, so default options are assumed"
		}
		settings, err := c.Server.parse()
		if err != nil {
			defaults.Note = "the Corefile in " + c.Name + " cannot be read, so default options are assumed: " + err.Error()
		}
		c.Server.Settings = settings
		first = cmp.Or(first, settings)
	}
	return *cmp.Or(first, &defaults)
}

// parse returns the settings of the first activegroups stanza that is valid, or nil.
func (s *Server) parse() (*Settings, error) {
	text := imports.ReplaceAllString(variable.ReplaceAllString(s.corefile, unresolvedVariable), "")
	blocks, err := caddyfile.Parse("Corefile", strings.NewReader(text), nil)
	for _, block := range blocks {
		tokens := block.Tokens["activegroups"]
		if len(tokens) == 0 {
			continue
		}
		var parsed *config.ActiveGroups
		parsed, err = config.ParseActiveGroups(new(caddyfile.NewDispenserTokens("Corefile", tokens)))
		if err != nil {
			continue
		}
		if len(parsed.Namespaces) == 0 {
			parsed.Namespaces = s.watched
		}
		return &Settings{Config: parsed.Config, StatusAddress: parsed.StatusAddress, ServesZone: len(block.Tokens["kuadrant"]) > 0}, nil
	}
	return nil, err
}

func (s Settings) watches(namespace string) bool {
	mayBe := func(listed string) bool { return listed == namespace || strings.Contains(listed, unresolvedVariable) }
	return len(s.Namespaces) == 0 || slices.ContainsFunc(s.Namespaces, mayBe)
}
