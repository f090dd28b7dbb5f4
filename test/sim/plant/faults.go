package main

// fault is one edit that breaks a rule.
type fault struct {
	name string
	// file is under internal/. It has right exactly once, and wrong takes its place.
	file, right, wrong string
}

var faults = []fault{
	{
		"one pass ends a verdict",
		"failover/health/tally.go", "now.Add(rules.Run(t.relapses)), rules.HasRise", "now, true",
	},
	{
		"a move does not wait for a steady place",
		"failover/decide/inforce.go", "if !wouldLeave ||", "if true || !wouldLeave ||",
	},
	{
		"a dead load balancer is not acted on",
		"failover/health/rule.go", "e.Gateway == object.CannotConnect && e.Alternative", "false",
	},
	{
		"one replica's failure outweighs another's pass",
		"failover/health/reading.go", "if other.Opinion > one.Opinion {",
		"if one.Opinion == object.NoOpinion || (other.Opinion != object.NoOpinion && other.Opinion < one.Opinion) {",
	},
	{
		"a 403 counts as a failure",
		"failover/health/tally.go", "case outcome == TurnedAway, lacksRoute, lacksCA:", "case lacksRoute, lacksCA:",
	},
	{
		"a server that starts remembers nothing",
		"failover/model/memory.go", "findings := findingsOn(m.clusters, c.id)\n\tvar standing", "var findings []object.Finding\n\tvar standing",
	},
	{
		"verdicts never expire",
		"failover/engine/verdicts.go", "switch {\n\tcase !now.Before(forgotten):", "switch {\n\tcase true:\n\t\treturn model.Prompt, time.Time{}\n\tcase !now.Before(forgotten):",
	},
	{
		"TTLs are not capped",
		"zone/steering/ttl.go", "if c.all > 0 {", "if false {",
	},
	{
		"a latch keeps nothing out",
		"failover/decide/choose.go", `group.latched = c.keepsOut(group, u.Latching.Policy != "")`, "group.latched = false",
	},
	{
		"`require most` means all",
		"failover/health/site.go", "return 2*up > addresses", "return up == addresses",
	},
	{
		"a server whose own network is broken is believed",
		"failover/model/isolation.go", "blind := len(lost) > 1", "blind := false",
	},
	{
		"servers do not join their active sets",
		"failover/model/memory.go", "\tothers := s.otherSets\n", "\tif s != nil {\n\t\treturn nil\n\t}\n\tothers := s.otherSets\n",
	},
}
