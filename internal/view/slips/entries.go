package slips

import (
	"slices"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/wording"
)

// mostSuggested bounds the searches for a near host, each of which reads every host.
const mostSuggested = 20

// anyNamespace is the namespace of a Drain's entries, which match the hosts of all namespaces.
const anyNamespace = "*"

// hostEntries says which entries in the host lists of FailoverPolicies and Drains match no host.
type hostEntries struct {
	decisions result.Decisions
	listed    map[string]bool
	unmatched map[namespacedEntry]bool
	// namespaces has, for each listed entry that matches a host, that host's namespace.
	namespaces map[string]string
	// names has all the hosts, from the first suggestion on.
	names     []string
	suggested int
}

type namespacedEntry struct{ namespace, entry string }

// matchEntries reads hosts only until every entry has a match, because it runs after each change.
func matchEntries(decisions result.Decisions) *hostEntries {
	e := &hostEntries{
		decisions:  decisions,
		listed:     map[string]bool{},
		unmatched:  map[namespacedEntry]bool{},
		namespaces: map[string]string{},
	}
	for p := range decisions.Policies() {
		e.add(p.Object.Key.Namespace, p.Object.Spec.Hosts)
	}
	for _, drain := range decisions.Drains {
		e.add(anyNamespace, slices.Concat(drain.Object.Hosts, drain.Object.Except))
	}
	for host := range decisions.Hosts() {
		if len(e.unmatched) == 0 {
			break
		}
		e.match(host)
	}
	return e
}

func (e *hostEntries) add(namespace string, entries []string) {
	for _, entry := range entries {
		e.unmatched[namespacedEntry{namespace, entry}] = true
		e.listed[entry] = true
	}
}

func (e *hostEntries) match(host *result.Host) {
	for entry := range object.EntriesFor(host.Name) {
		if !e.listed[entry] {
			continue
		}
		for _, namespace := range host.Namespaces() {
			e.namespaces[entry] = namespace
			delete(e.unmatched, namespacedEntry{namespace, entry})
			delete(e.unmatched, namespacedEntry{anyNamespace, entry})
		}
	}
}

// explain says why an entry matches nothing.
func (e *hostEntries) explain(entry string) string {
	shown := dnsutil.Display(entry)
	if namespace, matches := e.namespaces[entry]; matches {
		return shown + " matches no host of the policy's own namespace; it matches one in " + namespace
	}
	text := shown + " matches no host"
	e.suggested++
	if e.suggested > mostSuggested {
		return text
	}
	return text + wording.Suggest(shown, e.hostNames())
}

func (e *hostEntries) hostNames() []string {
	if e.names == nil {
		for host := range e.decisions.Hosts() {
			e.names = append(e.names, dnsutil.Display(host.Name))
		}
	}
	return e.names
}
