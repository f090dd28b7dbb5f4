package fleet

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/coredns/caddy/caddyfile"

	"example.com/coredns-activegroups/internal/failover/options"
)

// Settings are the options that the name servers decide with.
type Settings struct {
	options.Config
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
	defaults := Settings{Config: options.Defaults(), Note: "no Corefile with an activegroups stanza was found, so default options are assumed"}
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
		if parsed, err = options.Parse(new(caddyfile.NewDispenserTokens("Corefile", tokens))); err == nil {
			if len(parsed.Namespaces) == 0 {
				parsed.Namespaces = s.watched
			}
			return &Settings{Config: parsed.Config}, nil
		}
	}
	return nil, err
}

func (s Settings) watches(namespace string) bool {
	return len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, namespace)
}
