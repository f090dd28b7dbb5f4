package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/report"
)

const (
	// foldAbove is how many hosts with one cause are each listed. Of more, only the first is.
	foldAbove = 3
	// mostListed keeps the hosts that need attention to one screen.
	mostListed = 8
	// mostDrains is how many drains the summary describes.
	mostDrains = 3
)

func (r statusResult) printText(t *textWriter) {
	if len(r.Hosts) == 0 {
		t.line("No cluster that was read has a host.")
		return
	}
	if r.isOneHost {
		r.printOneHost(t)
		return
	}
	t.line("%s", r.Summary.Headline)
	printOutage(t, r.Hosts)
	printDegraded(t, r.Summary.DegradedSince)
	printWaits(t, r.Hosts)
	t.line("")
	printClusters(t, r.Summary.Clusters)
	t.line("")
	printDrains(t, r.Hosts)
	r.printSources(t)
	if !r.showsAll {
		printAttention(t, r.Hosts)
		return
	}
	t.line("")
	printGroups(t, r.Hosts)
	printAnswers(t, r.Hosts)
}

func printOutage(t *textWriter, hosts []hostStatus) {
	var names []string
	var first time.Time
	for _, host := range hosts {
		if host.Harm() != report.Outage {
			continue
		}
		names = append(names, host.Name)
		if !host.OutageSince.IsZero() && (first.IsZero() || host.OutageSince.Before(first)) {
			first = host.OutageSince
		}
	}
	switch {
	case len(names) == 0:
	case first.IsZero():
		t.line("OUTAGE, since a time that is not known: %s", fleet.FirstFew(names))
	default:
		t.line("OUTAGE for %s, since %s: %s", age(first), first.UTC().Format(time.RFC3339), fleet.FirstFew(names))
	}
}

func printDegraded(t *textWriter, since time.Time) {
	if !since.IsZero() {
		t.line("Degraded for %s, since %s.", age(since), since.UTC().Format(time.RFC3339))
	}
}

// printWaits takes hosts in the order of their urgency.
func printWaits(t *textWriter, hosts []hostStatus) {
	waiting := slices.DeleteFunc(slices.Clone(hosts), func(host hostStatus) bool { return host.Remedy() == nil })
	for _, host := range waiting[:min(len(waiting), foldAbove)] {
		t.line("%s: %s.", host.Name, host.Concern())
		printRemedy(t, host.Remedy())
	}
	if len(waiting) > foldAbove {
		t.line("%d more hosts wait. `kubectl activegroups status HOST` has the command for each.", len(waiting)-foldAbove)
	}
}

// printRemedy prints nothing for a nil wait.
func printRemedy(t *textWriter, wait *report.Wait) {
	if wait != nil {
		t.line("  First make sure that %s. Then run:", wait.MakeSure)
		t.line("    %s", wait.Command)
	}
}

func age(since time.Time) string {
	if since.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(time.Since(since), 0))
}

func printClusters(t *textWriter, clusters []report.ClusterSummary) {
	t.row("CLUSTER", "SERVING", "STANDBY", "DRAINED", "LATCHED", "FAILED", "API")
	for _, c := range clusters {
		serving := strconv.Itoa(c.Serving)
		if c.Unchecked > 0 {
			serving += fmt.Sprintf(" (%d unchecked)", c.Unchecked)
		}
		t.row(c.Name, serving, strconv.Itoa(c.Standby), strconv.Itoa(c.Drained),
			strconv.Itoa(c.Latched), strconv.Itoa(c.Failed), sightOf(c.Cluster))
	}
}

func sightOf(cluster report.Cluster) string {
	switch {
	case cluster.Answers() && cluster.Witness:
		return "in sight (witness)"
	case cluster.Answers():
		return "in sight"
	}
	sight := "out of sight"
	if cluster.InSight {
		sight = "failing"
	}
	if since := cluster.FailingSince; !since.IsZero() {
		sight += " for " + age(since) + ", since " + since.UTC().Format(time.RFC3339)
	}
	return strings.TrimSuffix(sight+": "+cluster.Failure, ": ")
}

// namesByText collects host names under a text that they share, in the order in which the texts first come.
type namesByText struct {
	texts []string
	names map[string][]string
}

func (n *namesByText) add(text, name string) {
	if n.names == nil {
		n.names = map[string][]string{}
	}
	if n.names[text] == nil {
		n.texts = append(n.texts, text)
	}
	n.names[text] = append(n.names[text], name)
}

func printDrains(t *textWriter, hosts []hostStatus) {
	var drains namesByText
	for _, host := range hosts {
		for _, group := range host.Groups {
			if group.State == decide.Drained {
				drains.add(group.Name+" is "+group.Reason, host.Name)
			}
		}
	}
	for _, text := range drains.texts[:min(len(drains.texts), mostDrains)] {
		t.line("For %s, %s", report.CountHosts(len(drains.names[text])), text)
	}
	if len(drains.texts) > mostDrains {
		t.line("There are %d more drains.", len(drains.texts)-mostDrains)
	}
}

// sources says where the decision comes from, and what could not be reached.
func (r statusResult) sources() []string {
	var had []string
	for _, view := range r.Views {
		if view.Error == "" {
			had = append(had, view.Server)
		}
	}
	var lines []string
	switch {
	case len(had) > 0:
		lines = append(lines, "This is the view of the name servers: "+strings.Join(had, ", ")+".")
	case slices.ContainsFunc(r.Hosts, func(host hostStatus) bool { return host.Basis == fleet.FromTXT }):
		lines = append(lines, "The active sets are those of the name servers' TXT. The reasons are only what the clusters' objects show.")
	default:
		lines = append(lines, "No name server has said what it decided. This is only what the clusters' objects show.")
	}
	if len(r.nameServers) == 0 {
		lines = append(lines, "No name server is known: give --nameservers.")
	}
	for _, failure := range r.Unreachable {
		lines = append(lines, labelled(failure))
	}
	return lines
}

func (r statusResult) printSources(t *textWriter) {
	for _, line := range r.sources() {
		t.line("%s", line)
	}
}

func (h hostStatus) needsAttention() bool { return h.Harm() != report.Fine || h.txtProblem() != "" }

// cause is the same for hosts that have the same trouble, whatever their addresses are.
func (h hostStatus) cause() string {
	parts := []string{h.Concern(), h.txtProblem(), h.dispute()}
	for _, group := range h.Groups {
		parts = append(parts, group.Name, string(group.State), h.causeOf(group))
	}
	return strings.Join(parts, "\n")
}

// causeOf returns a group's reason without the host's own name and addresses.
func (h hostStatus) causeOf(group report.Group) string {
	reason := strings.ReplaceAll(group.Reason, " "+h.Name, " the host")
	for _, address := range group.Addresses {
		reason = strings.ReplaceAll(reason, " "+address.Value+" ", " ")
	}
	return strings.Replace(reason, "direct check of ", "direct check ", 1)
}

// dispute says how the name servers differ from each other or from their TXT. It is "" if they do not.
func (h hostStatus) dispute() string {
	var parts []string
	for _, opinion := range h.Opinions {
		parts = append(parts, opinion.Server+" has "+commaList(opinion.Active))
	}
	if h.ServersAgree && h.ExpectedTXT != nil {
		parts = append(parts, "it should name "+commaList(h.ExpectedTXT))
	}
	return strings.Join(parts, ", ")
}

func printDispute(t *textWriter, host hostStatus) {
	if problem := host.txtProblem(); problem != "" {
		t.line("Warning: %s: %s", fmt.Sprintf(problem, host.Name), host.dispute())
	}
}

// printAttention lists the hosts that need attention, worst first, and folds those that share a cause.
func printAttention(t *textWriter, hosts []hostStatus) {
	var causes namesByText
	byName := map[string]hostStatus{}
	for _, host := range hosts {
		if host.needsAttention() {
			causes.add(host.cause(), host.Name)
			byName[host.Name] = host
		}
	}
	if len(byName) == 0 {
		t.line("No host needs attention. --all lists every host.")
		return
	}

	var listed []hostStatus
	var folds []string
	unlisted := len(byName)
	for _, cause := range causes.texts {
		names := causes.names[cause]
		if len(listed) >= mostListed {
			break
		}
		unlisted -= len(names)
		if len(names) > foldAbove {
			folds = append(folds, fmt.Sprintf("%d more hosts are like %s: %s", len(names)-1, names[0], fleet.FirstFew(names[1:])))
			names = names[:1]
		}
		for _, name := range names {
			listed = append(listed, byName[name])
		}
	}
	t.line("")
	printGroups(t, listed)
	for _, fold := range folds {
		t.line("%s", fold)
	}
	if unlisted > 0 {
		t.line("Not listed, with other causes: %s. --all lists every host.", report.CountHosts(unlisted))
	}
}

func printGroups(t *textWriter, hosts []hostStatus) {
	t.row("HOST", "GROUP", "STATE", "SINCE", "OPERATOR", "ANSWERED", "WITHHELD", "REASON")
	for _, host := range hosts {
		operator := "caught up"
		if !host.OperatorCaughtUp {
			operator = "behind"
		}
		for _, group := range host.Groups {
			answered, withheld := addressesOf(group)
			t.row(host.Name, group.Name, string(group.State), host.ageOf(group), operator, answered, withheld, group.Reason)
			operator = "" // it is the same for every group
		}
	}
	for _, host := range hosts {
		printDispute(t, host)
		if host.Unchecked != "" {
			t.line("%s is unchecked: %s.", host.Name, host.Unchecked)
		}
		if len(host.LastResort) > 0 {
			t.line("Clients of %s get its last resort: %s", host.Name, commaList(host.LastResort))
		}
	}
}

func (h hostStatus) ageOf(group report.Group) string {
	// An operator notes only a change of the active set, and the last group to fail stays in that.
	if h.Basis != fleet.FromView && group.State == decide.LastResort {
		return "-"
	}
	return age(group.Since)
}

func addressesOf(group report.Group) (answered, withheld string) {
	var given, kept []string
	for _, address := range group.Addresses {
		switch {
		case address.Withheld:
			kept = append(kept, address.Value)
		case address.Spare:
			kept = append(kept, withRouting(address))
		default:
			given = append(given, withRouting(address))
		}
	}
	return commaList(given), commaList(kept)
}

func withRouting(address report.Address) string {
	var routing []string
	if address.Weight != "" {
		routing = append(routing, "weight "+address.Weight)
	}
	if address.Region != "" && address.Region != "*" {
		routing = append(routing, address.Region)
	}
	if len(routing) == 0 {
		return address.Value
	}
	return address.Value + " (" + strings.Join(routing, ", ") + ")"
}

func printAnswers(t *textWriter, hosts []hostStatus) {
	if len(hosts[0].Answers) == 0 {
		return
	}
	t.line("")
	t.row("HOST", "NAME SERVER", "TXT", "ADDRESSES")
	for _, host := range hosts {
		for _, answer := range host.Answers {
			t.row(host.Name, answer.Server, cmp.Or(answer.TXT, answer.Error), commaList(answer.Addresses))
		}
	}
}
