package cli

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/view/report"
)

func (r statusResult) printOneHost(t *textWriter) {
	host := r.Hosts[0]
	printOutage(t, r.Hosts)
	if host.Basis != fleet.FromProbes {
		t.line("%s: %s.", host.Name, cmp.Or(host.Concern(), "served by "+strings.Join(host.Active, ", ")))
	}
	if host.Basis == fleet.FromView && host.Harm() == report.Degraded {
		printDegraded(t, host.TroubleSince())
	}
	printRemedy(t, host.Remedy())
	t.line("")
	printGroups(t, r.Hosts)
	printEvidence(t, host.Host)
	t.line("")
	if host.Basis == fleet.FromView || host.Policy != "" {
		t.line("Policy: %s", cmp.Or(host.Policy, "the Corefile's"))
	}
	if len(host.Priority) > 0 {
		var tiers []string
		for _, tier := range host.Priority {
			tiers = append(tiers, commaList(tier))
		}
		t.line("Priority: %s", strings.Join(tiers, ", then "))
	}
	t.line("Latch: %s", describeLatch(host.Latch))
	if worst := host.WorstCase; worst != nil {
		if worst.Unbounded != "" {
			t.line("Worst-case failover: no bound, because %s", worst.Unbounded)
		} else {
			t.line("Worst-case failover: %g s", math.Round(100*worst.Seconds)/100)
			printFloored(t, worst.FlooredSeconds)
		}
		if worst.NeedsPerson != "" {
			t.line("That does not hold for %s, which waits for a person.", worst.NeedsPerson)
		}
	}
	if host.Losses != nil {
		t.line("Failover: %s. %s", host.Losses.Failover, host.Losses)
	}
	r.printSources(t)
	printAnswers(t, r.Hosts)
}

func printEvidence(t *textWriter, host report.Host) {
	for _, group := range host.Groups {
		if group.Returns != "" {
			t.line("%s may return %s.", group.Name, group.Returns)
		}
	}
	for _, evidence := range host.Evidence {
		t.line("")
		t.line("%s in %s is %s, by %s", evidence.Request.Address, evidence.Cluster, evidence.Level, evidence.Request)
		t.row("  Probe:", evidence.Probe)
		for _, found := range evidence.Found {
			if found.Cluster == evidence.Cluster {
				found.Cluster += " (home)"
			}
			t.row("  "+found.Cluster+":", found.String())
		}
		t.row(fmt.Sprintf("  Rule, row %d:", evidence.Row), evidence.Rule)
		switch {
		case !evidence.NextAt.IsZero():
			t.row("  Next:", "at about "+evidence.NextAt.UTC().Format(time.RFC3339)+", "+evidence.Next)
		case evidence.Next != "":
			t.row("  Next:", evidence.Next)
		}
	}
}

func printFloored(t *textWriter, seconds float64) {
	t.line("Behind Kubernetes' own DNS, or another cache that keeps every answer for %g s: %g s.", report.CacheFloor.Seconds(), math.Round(100*seconds)/100)
}

func describeLatch(latch *report.Latch) string {
	if latch == nil {
		return "none"
	}
	text := "on " + commaList(latch.Serving)
	if latch.By != "" {
		text += ", by " + latch.By
	}
	if len(latch.Out) > 0 {
		text += ", and keeps out " + commaList(latch.Out)
	}
	if latch.Why != "" {
		// The cause may have passed, so it must not read as the group's present state.
		text += " (cause at the time: " + latch.Why + ")"
	}
	return text
}
