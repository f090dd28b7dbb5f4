package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"example.com/coredns-activegroups/internal/kubectl/saved"
	"example.com/coredns-activegroups/internal/view/report"
)

type configResult struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	// Stored is what the file has. Environment is what the variables have, which wins.
	Stored      saved.Settings `json:"stored"`
	Environment saved.Settings `json:"environment"`
}

func (a *app) configCommand() *cobra.Command {
	set := &cobra.Command{
		Use:   "set",
		Short: "Store --contexts, --nameservers and --server-namespace for later commands",
		Example: `  # Work on two clusters from now on
  kubectl activegroups config set --contexts demo-01,demo-02

  # Forget the stored name servers, and keep the rest
  kubectl activegroups config set --nameservers=`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.withConfigFile(a.setConfig) },
	}
	view := &cobra.Command{
		Use:     "view",
		Short:   "Show what is stored, and the environment variables that win over it",
		Example: "  kubectl activegroups config view",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.withConfigFile(a.viewConfig) },
	}
	clearAll := &cobra.Command{
		Use:     "clear",
		Short:   "Forget all that is stored",
		Example: "  kubectl activegroups config clear",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.withConfigFile(a.clearConfig) },
	}
	cmd := commandGroup("config", "Set the clusters once, instead of on every command line")
	cmd.Example = `  kubectl activegroups config set --contexts demo-01,demo-02
  kubectl activegroups config view`
	cmd.AddCommand(set, view, clearAll)
	return cmd
}

func (a *app) withConfigFile(work func(path string) error) error {
	path, err := saved.Path()
	if err != nil {
		return err
	}
	return work(path)
}

func (a *app) setConfig(path string) error {
	if !slices.ContainsFunc([]string{"contexts", "nameservers", "server-namespace"}, a.isGiven) {
		return usageError("give --contexts, --nameservers or --server-namespace")
	}
	settings, err := saved.Read(path)
	if err != nil {
		return badConfigFile(err)
	}
	if a.isGiven("contexts") {
		settings.Contexts = saved.Entries(a.contexts...)
	}
	if a.isGiven("nameservers") {
		settings.NameServers = saved.Entries(a.nameServers...)
	}
	if a.isGiven("server-namespace") {
		settings.ServerNamespace = a.serverNamespace
	}
	// A mistyped context is better found now than in an incident. No cluster is contacted.
	if len(saved.Entries(a.contexts...)) > 0 {
		if _, err := a.connect(); err != nil {
			return err
		}
	}
	if err := saved.Write(path, settings); err != nil {
		return err
	}
	return a.viewConfig(path)
}

func (a *app) clearConfig(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return a.viewConfig(path)
}

func (a *app) viewConfig(path string) error {
	stored, err := saved.Read(path)
	if err != nil {
		return badConfigFile(err)
	}
	return a.print(configResult{Version: report.Version, Path: path, Stored: stored, Environment: saved.FromEnvironment()})
}

func (r configResult) printText(t *textWriter) {
	t.line("File: %s", r.Path)
	t.row("SETTING", "STORED", "ENVIRONMENT")
	t.row("contexts", commaList(r.Stored.Contexts), commaList(r.Environment.Contexts))
	t.row("nameservers", commaList(r.Stored.NameServers), commaList(r.Environment.NameServers))
	t.row("server-namespace", cmp.Or(r.Stored.ServerNamespace, "-"), cmp.Or(r.Environment.ServerNamespace, "-"))
}
