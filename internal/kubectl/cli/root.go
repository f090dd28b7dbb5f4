// Package cli is the kubectl plugin's commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/report"
)

// Exit codes.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitPartial  = 3
	exitFindings = 4
)

// exitError is an error with its exit code.
type exitError struct {
	error
	code int
}

func usageError(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), exitUsage}
}

// app is the flags that all commands share.
type app struct {
	kube            *genericclioptions.ConfigFlags
	contexts        []string
	nameServers     []string
	statusURLs      []string
	serverNamespace string
	output          string
	timeout         string
	// isGiven reports whether one of these flags is on the command line.
	isGiven func(flag string) bool
	// hasDefaults is set once the environment and the user's file have filled in the other flags.
	hasDefaults bool
	// contextsOrigin is the variable or the file that contexts came from, if it came from one.
	contextsOrigin string
	// explained is the host for which the views are to have the evidence, if any.
	explained report.Search

	out, errOut io.Writer
	// running is set once the command line has been accepted. An error before that is a usage error.
	running bool
}

// Run runs a command line, and returns its exit code.
func Run(ctx context.Context, version string, args []string, out, errOut io.Writer) int {
	a := &app{kube: genericclioptions.NewConfigFlags(false), out: out, errOut: errOut}
	root := a.rootCommand(version)
	root.SetArgs(args)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(errOut, "error:", printable(err.Error()))
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	if !a.running {
		return exitUsage
	}
	return exitFailed
}

func (a *app) rootCommand(version string) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-activegroups",
		Short: "Inspect and operate DNS failover across clusters",
		Long: `Inspect and operate DNS failover across clusters.

Exit codes: 0 done; 1 failed or refused; 2 a wrong command line; 3 done, but a cluster
or a name server was not read; 4 check, status, drill or dtc plan found something wrong.`,
		Example: `  # Name the clusters once
  kubectl activegroups config set --contexts demo-01,demo-02

  # See where traffic goes, and whether a failover would work
  kubectl activegroups status
  kubectl activegroups check

  # Move traffic away from a cluster
  kubectl activegroups drain demo-02 --all --wait`,
		Version:       version,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl activegroups"},
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains([]string{"", "json", "yaml"}, a.output) {
				return fmt.Errorf("--output is json or yaml, not %q", a.output)
			}
			a.running = true
			return a.prepare(cmd)
		},
	}
	root.SetOut(a.out)
	root.SetErr(a.errOut)
	flags := root.PersistentFlags()
	a.isGiven = flags.Changed
	// We define --request-timeout ourselves. If client-go's own flag is set, it ignores a pod's service account.
	a.kube.Timeout = nil
	a.kube.AddFlags(flags)
	flags.StringVar(&a.timeout, "request-timeout", "5s", "How long a silent cluster is waited for")
	flags.StringSliceVar(&a.contexts, "contexts", nil,
		"The clusters, as CONTEXT or NAME=CONTEXT, where NAME is the cluster's name in the Corefile "+
			"(default: $ACTIVEGROUPS_CONTEXTS, what 'config set' stored, or the current context)")
	flags.StringSliceVar(&a.nameServers, "nameservers", nil,
		"The name servers, as ADDRESS[:PORT] (default: each cluster's kuadrant-coredns LoadBalancer)")
	flags.StringSliceVar(&a.statusURLs, "status-urls", nil,
		"The URLs of the name servers' status pages (default: a port-forward to a pod in each cluster)")
	flags.StringVar(&a.serverNamespace, "server-namespace", fleet.ServerName, "The namespace of the name servers")
	flags.StringVarP(&a.output, "output", "o", "", "Output format: json or yaml")

	for flag, complete := range map[string]cobra.CompletionFunc{
		"output":   cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp),
		"context":  a.completeContexts,
		"contexts": a.completeContexts,
	} {
		cobra.CheckErr(root.RegisterFlagCompletionFunc(flag, complete))
	}
	root.AddCommand(
		a.statusCommand(),
		a.historyCommand(),
		a.drainCommand(true),
		a.drainCommand(false),
		a.promoteCommand(),
		a.drillCommand(),
		a.checkCommand(),
		a.peerCommand(),
		a.dtcCommand(),
		a.configCommand(),
	)
	addBuiltInCommands(root)
	return root
}

// addBuiltInCommands adds cobra's help and completion early, to give them examples.
func addBuiltInCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  kubectl activegroups help drain"
		case "completion":
			cmd.Example = "  kubectl activegroups completion bash"
			for _, shell := range cmd.Commands() {
				shell.Example = "  kubectl activegroups completion " + shell.Name()
			}
		}
	}
}

// commandGroup returns a parent command that refuses an unknown subcommand.
func commandGroup(name, short string) *cobra.Command {
	return &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := a.kube.ToRawKubeConfigLoader().RawConfig() // with no kubeconfig there is nothing to offer
	names := slices.Sorted(maps.Keys(config.Contexts))
	earlierEntries := typed[:strings.LastIndex(typed, ",")+1]
	for i := range names {
		names[i] = earlierEntries + names[i]
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
