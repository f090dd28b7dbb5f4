package object

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
)

// Hosts is a sorted list of canonical names. An entry *.x matches that wildcard host, and every host below x.
type Hosts []string

// Match reports whether an entry matches a canonical host.
func (h Hosts) Match(host string) bool {
	for entry := range EntriesFor(host) {
		if _, listed := slices.BinarySearch(h, entry); listed {
			return true
		}
	}
	return false
}

// EntriesFor yields every entry that would match a canonical host: the host itself, and then ever shorter patterns.
func EntriesFor(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(host) {
			return
		}
		_, parent, _ := strings.Cut(host, ".")
		for ; parent != ""; _, parent, _ = strings.Cut(parent, ".") {
			if pattern := "*." + parent; pattern != host && !yield(pattern) {
				return
			}
		}
	}
}

// readHosts returns nil for an empty list.
func readHosts(entries []string) (Hosts, error) {
	if err := checkCount("entries", len(entries), v1alpha1.MaxHosts); err != nil {
		return nil, err
	}
	var hosts Hosts
	for _, entry := range entries {
		host := optionalName(entry)
		if err := checkPlainName(BaseName(host)); err != nil {
			return nil, fmt.Errorf("%.260q is not a host name, or a pattern such as *.example.com", entry)
		}
		hosts = append(hosts, host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), nil
}

// checkPlainName rejects a canonical name that is a wildcard, or cannot be a host's.
func checkPlainName(name string) error {
	if strings.ContainsAny(name, "*/") {
		return fmt.Errorf("%q is not a host name", dnsutil.Display(name))
	}
	return dnsutil.CheckName(name)
}
