package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/report"
)

type statusResult struct {
	Version int            `json:"version"`
	Summary report.Summary `json:"summary"`
	// Views says for each name server whether its view was had.
	Views []viewStatus `json:"views"`
	// Hosts has those that need attention first.
	Hosts       []hostStatus `json:"hosts"`
	Unreachable []string     `json:"unreachable"`

	nameServers []string
	showsAll    bool
	isOneHost   bool
}

type viewStatus struct {
	Server string `json:"server"`
	Error  string `json:"error,omitempty"`
}

type hostStatus struct {
	report.Host
	Answers      []fleet.Answer `json:"answers"`
	ServersAgree bool           `json:"serversAgree"`
	// HarmName is fine, unchecked, degraded or outage.
	HarmName string      `json:"harm"`
	Basis    fleet.Basis `json:"basis"`
	// OutageSince is set only if a view tells it.
	OutageSince time.Time `json:"outageSince,omitzero"`
	// Opinions is set while the name servers disagree.
	Opinions []fleet.Opinion `json:"opinions,omitempty"`
	// ExpectedTXT is set while the TXT differs from the view.
	ExpectedTXT []string `json:"expectedTXT,omitempty"`

	hasWrongTXT bool
}

type statusFlags struct {
	all, watch bool
	interval   time.Duration
}

const statusExamples = `  # Outages, a summary per cluster, and the hosts that need attention
  kubectl activegroups status

  # One host's addresses with the evidence on each, its policy, and what each name server answers
  kubectl activegroups status shop.example.com

  # Follow an incident
  kubectl activegroups status --watch`

func (a *app) statusCommand() *cobra.Command {
	var flags statusFlags
	cmd := &cobra.Command{
		Use:               "status [HOST]",
		Short:             "Show where the name servers send traffic, and why",
		Example:           statusExamples,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(false),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case cmd.Flags().Changed("interval") && !flags.watch:
				return usageError("--interval needs --watch")
			case flags.interval < shortestInterval:
				return usageError("--interval is at least %s", shortestInterval)
			}
			if len(args) > 0 {
				a.explained = report.NewSearch(args[0])
			}
			if flags.watch {
				return a.watch(cmd.Context(), args, flags)
			}
			return a.status(cmd.Context(), args, flags)
		},
	}
	cmd.Flags().BoolVar(&flags.all, "all", false, "List every host, and what each name server answers for it")
	cmd.Flags().BoolVarP(&flags.watch, "watch", "w", false, "Keep running: redraw on a terminal, or else print each change")
	cmd.Flags().DurationVar(&flags.interval, "interval", 2*time.Second, "How often --watch asks the name servers")
	return cmd
}

func (a *app) status(ctx context.Context, names []string, flags statusFlags) error {
	s, err := a.load(ctx)
	if err != nil {
		return err
	}
	r, err := s.status(ctx, names, flags.all || a.output != "")
	if err != nil {
		return err
	}
	if err := a.print(r); err != nil {
		return err
	}
	return cmp.Or(r.checkTXT(), s.partialError())
}

// status describes the named host or, with no name, all of them.
func (s *snapshot) status(ctx context.Context, names []string, showsAll bool) (statusResult, error) {
	whole := report.Report{Ready: true, Clusters: s.Sight(s.heard)}
	for _, host := range s.all {
		whole.Hosts = append(whole.Hosts, host.Host)
	}
	r := statusResult{
		Version:     report.Version,
		Summary:     whole.Summarize(),
		Views:       s.viewStatuses(),
		Hosts:       []hostStatus{},
		nameServers: s.nameServers,
		showsAll:    showsAll,
		isOneHost:   len(names) > 0,
	}
	if unknown := s.all.Where(func(host fleet.Host) bool { return host.Basis == fleet.FromProbes }); len(unknown) > 0 && r.Summary.Outages == 0 {
		r.Summary.Headline = fmt.Sprintf("It is not known which groups serve %d of %s.", len(unknown), report.CountHosts(len(s.all)))
	}
	if !s.heard.HasView() {
		// An operator notes only a change of the active set, and the last group to fail stays in that.
		r.Summary.OutageSince, r.Summary.DegradedSince = time.Time{}, time.Time{}
	}
	hosts, err := s.hosts(s.answeringFor(names)...)
	if err != nil {
		return r, err
	}
	for i, answers := range s.answersFor(ctx, hosts, r.showsAll || r.isOneHost) {
		r.Hosts = append(r.Hosts, statusOf(hosts[i], answers))
	}
	slices.SortFunc(r.Hosts, func(a, b hostStatus) int { return report.CompareUrgency(a.Host, b.Host) })
	r.Unreachable = s.unreachable()
	return r, nil
}

// answersFor samples the hosts' addresses only if they are to be shown, because that takes many queries.
func (s *snapshot) answersFor(ctx context.Context, hosts fleet.Hosts, withAddresses bool) [][]fleet.Answer {
	questions := hosts.Questions()
	answers := make([][]fleet.Answer, len(hosts))
	for i, question := range questions {
		answers[i] = s.heard.TXT[question.Scope]
	}
	if withAddresses {
		answers = s.heard.Ask(ctx, s.nameServers, questions)
	}
	s.noteSilentServers(answers)
	return answers
}

func statusOf(host fleet.Host, answers []fleet.Answer) hostStatus {
	status := hostStatus{
		Host:         host.Host,
		Answers:      answers,
		ServersAgree: fleet.Agree(answers) && !host.ViewsDisagree(),
		HarmName:     host.Harm().String(),
		Basis:        host.Basis,
		hasWrongTXT:  host.HasWrongTXT(answers),
	}
	if !status.ServersAgree {
		status.Opinions = host.Opinions
	}
	if host.Basis != fleet.FromView {
		status.Inputs = nil
		return status
	}
	if host.Harm() == report.Outage {
		status.OutageSince = host.TroubleSince()
	}
	if status.hasWrongTXT {
		status.ExpectedTXT = host.Active
	}
	return status
}

func (s *snapshot) viewStatuses() []viewStatus {
	statuses := []viewStatus{}
	for _, view := range s.heard.Views {
		status := viewStatus{Server: view.Server}
		if view.Err != nil {
			status.Error = view.Err.Error()
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// checkTXT returns an error if the name servers disagree with each other, or their TXT is not the expected one.
func (r statusResult) checkTXT() error {
	for _, host := range r.Hosts {
		if problem := host.txtProblem(); problem != "" {
			return exitError{errors.New(fmt.Sprintf(problem, host.Name) + "; see `kubectl activegroups check`"), exitFindings}
		}
	}
	return nil
}

// txtProblem returns a format that takes the host's name, or "".
func (h hostStatus) txtProblem() string {
	switch {
	case !h.ServersAgree:
		return "the name servers disagree on %s"
	case !h.hasWrongTXT:
		return ""
	case h.Basis == fleet.FromView:
		return "the TXT of %s is not what the name servers decided"
	}
	return "the name servers have no TXT for %s"
}

// completeNames offers hosts or, with groupFirst, a group and then hosts.
func (a *app) completeNames(groupFirst bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		s, err := a.read(cmd.Context())
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		for _, host := range s.Hosts(fleet.Heard{}) {
			if !groupFirst || len(args) > 0 {
				names = append(names, host.Name)
				continue
			}
			for _, group := range host.Groups {
				names = append(names, group.Name)
			}
		}
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}
