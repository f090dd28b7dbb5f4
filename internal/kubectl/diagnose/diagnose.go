// Package diagnose finds what breaks real installs, and says how to mend each. What a name server can see for
// itself comes from its list of findings. This package adds what takes other rights, or a look from outside.
package diagnose

import (
	"context"
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/internal/wording"
)

// Finding is one thing that is wrong.
type Finding = report.Finding

// Result is all that was found.
type Result struct {
	Findings []Finding `json:"findings"`
	// Skipped says which checks could not be made, and why.
	Skipped   []string      `json:"skipped"`
	WorstCase *FailoverTime `json:"worstCase,omitempty"`
	Objective *Objective    `json:"objective,omitempty"`
	// Losses has each host whose failover is not automatic.
	Losses []HostLosses `json:"losses,omitempty"`
}

// Input is what is checked.
type Input struct {
	Fleet       *fleet.Fleet
	Heard       fleet.Heard
	Hosts       fleet.Hosts
	NameServers []string
	// Answers has the name servers' answers for each of Hosts.
	Answers [][]fleet.Answer
	// Parent is a name server of the parent zone; empty to look one up.
	Parent string
}

type checker struct {
	Input
	Result
}

// Run makes every check.
func Run(ctx context.Context, input Input) Result {
	c := &checker{Input: input, Result: Result{Findings: []Finding{}, Skipped: []string{}}}
	for _, forbidden := range c.Fleet.Forbidden() {
		c.skip("%s", forbidden)
	}
	for _, unread := range c.Fleet.Unread() {
		c.skip("%s", unread)
	}
	c.checkAgreement()
	c.checkTXT()
	c.checkDelegation(ctx)
	c.addFindingsOfServers()
	c.checkHealth()
	c.checkKindsAreInstalled()
	c.checkStuckRecords(ctx)
	for _, cluster := range c.Fleet.Reachable() {
		if !cluster.IsWitness {
			c.checkSetup(ctx, cluster)
			c.checkOperator(ctx, cluster)
			c.checkProbes(cluster)
			c.checkIPv6(cluster)
		}
		c.checkRoles(ctx, cluster)
		c.checkPeers(ctx, cluster)
	}
	// These checks would report whatever belongs to an unread cluster as left behind.
	if c.Fleet.HasEveryCluster() {
		c.checkSingleClusterHosts()
		c.checkDepartedPrimaries(ctx)
		c.checkOrphans()
	} else {
		c.skip("one-cluster, departed-primary, orphan: they need every cluster, in --contexts and readable")
	}
	c.checkVerdicts()
	c.addWorstCase()
	c.addLosses()
	slices.SortStableFunc(c.Findings, compareFindings)
	return c.Result
}

func (c *checker) addFindingsOfServers() {
	c.Findings = append(c.Findings, c.Heard.Findings()...)
	if !c.Heard.HasView() {
		c.skip("wrong-txt, the worst case, and all that the name servers find in settings and objects: these need a view")
	}
}

func (c *checker) add(finding Finding) { c.Findings = append(c.Findings, finding) }

func (c *checker) skip(format string, args ...any) {
	c.Skipped = append(c.Skipped, fmt.Sprintf(format, args...))
}

// kubectlCommand returns a command line for one cluster that is safe to paste.
func kubectlCommand(cluster *fleet.Cluster, args ...string) string {
	if cluster.Context != "" {
		args = append([]string{"--context", cluster.Context}, args...)
	}
	return "kubectl " + wording.ShellCommand(args...)
}
