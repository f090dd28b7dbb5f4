package findings

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/internal/wording"
)

// mostUnchecked is how many hosts each get a finding, with a policy to mend it. The rest share one.
const mostUnchecked = 20

// unchecked finds the hosts whose applications could fail unnoticed.
func (s *Survey) unchecked() []finding {
	var found []finding
	others := 0
	for host := range s.latest.Hosts() {
		why := report.WhyUnchecked(host)
		switch {
		case why == "":
		case len(found) == mostUnchecked:
			others++
		default:
			f := finding{kind: Unchecked, text: dnsutil.Display(host.Name) + " would not fail over: " + why}
			f.fix, f.command = s.howToCheck(host)
			found = append(found, f)
		}
	}
	if others > 0 {
		found = append(found, finding{kind: Unchecked, text: "nothing checks the applications of " + report.CountHosts(others) + " more"})
	}
	return found
}

func (s *Survey) howToCheck(host *result.Host) (fix, command string) {
	const correctIt = "Correct the port and the path, or write `protocol: TCP` and a port, and run this in every cluster."
	p := host.Policy
	switch {
	case s.latest.Policy.Verify == policy.VerifyOff:
		return "Take `verify off` out of the Corefile, and give it a FailoverPolicy with a `healthCheck`.", ""
	case p == nil:
		namespace, check := suggestedCheck(host)
		manifest := fmt.Sprintf(`{"apiVersion":"activegroups.internal/v1alpha1","kind":"FailoverPolicy","metadata":{"name":%q},"spec":{"hosts":[%q],"healthCheck":%s}}`,
			object.LatchName(strings.Replace(host.Name, "*", "wildcard", 1)), dnsutil.Display(host.Name), check)
		return "Give it a policy with a health check. One for a wildcard covers the hosts below it too. " + correctIt,
			wording.ShellCommand("echo", manifest) + " | " + wording.ShellCommand("kubectl", "-n", namespace, "apply", "-f", "-")
	case p.Spec.HealthCheck == nil:
		_, check := suggestedCheck(host)
		return "Give its policy a health check, which all the policy's hosts then get. " + correctIt, patchOf(p, check)
	}
	if _, exists := p.Spec.RequestFor(host.Name); !exists {
		return "A wildcard's health check needs a name that the gateway routes. Correct this one, and run this in every cluster.",
			patchOf(p, fmt.Sprintf(`{"hostname":%q}`, nameUnder(host)))
	}
	return "Let the name servers' checks through, or correct the `healthCheck` of FailoverPolicy " + p.Key.String() + ".", ""
}

func patchOf(p *object.Policy, check string) string {
	return wording.ShellCommand("kubectl", "-n", p.Key.Namespace, "patch", "failoverpolicy", p.Key.Name,
		"--type", "merge", "--patch", `{"spec":{"healthCheck":`+check+`}}`)
}

func nameUnder(wildcard *result.Host) string {
	return strings.Replace(dnsutil.Display(wildcard.Name), "*", "any", 1)
}

// suggestedCheck returns JSON. It has what a wildcard's DNSPolicy asks for, which the operator ignores.
func suggestedCheck(host *result.Host) (namespace, check string) {
	suggested := v1alpha1.HealthCheck{Protocol: v1alpha1.HTTP, Port: 80, Path: "/health"}
	if object.BaseName(host.Name) != host.Name {
		suggested.Hostname = nameUnder(host)
	}
	for _, site := range slices.Backward(host.Sites) {
		for _, source := range site.Sources {
			namespace = source.Key.Namespace
			if asked := source.Unprobed; asked != nil {
				suggested.Port, suggested.Path = asked.Request.Port, asked.Request.Path
				if asked.Request.HTTPS {
					suggested.Protocol = v1alpha1.HTTPS
				}
			}
		}
	}
	text, _ := json.Marshal(suggested) // it has only text and numbers
	return namespace, string(text)
}
