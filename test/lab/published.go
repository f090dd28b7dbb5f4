package lab

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Authoritative returns the cluster's authoritative records.
func (c *Cluster) Authoritative() ([]Record, error) {
	var list struct{ Items []Record }
	err := c.Call(http.MethodGet, RecordsPath+"?labelSelector=kuadrant.io/authoritative-record=true", nil, &list)
	return list.Items, err
}

// Published returns nil once every primary's operator has put just these
// clusters' gateways, behind a whole chain, into the host's authoritative record.
func (l *Lab) Published(host string, clusters ...*Cluster) error {
	for _, s := range l.Servers() {
		if err := s.Cluster.Published(host, Gateways(clusters...)...); err != nil {
			return err
		}
	}
	return nil
}

// Published returns nil once the host's authoritative record leads to just these addresses.
func (c *Cluster) Published(host string, want ...string) error {
	records, err := c.Authoritative()
	if err != nil {
		return err
	}
	var got []string
	for _, record := range records {
		if record.Spec.RootHost == host || record.Spec.RootHost == strings.TrimPrefix(host, "*.") {
			got = append(got, record.Leads(host)...)
		}
	}
	slices.Sort(got)
	got = slices.Compact(got)
	if !slices.Equal(got, want) {
		return fmt.Errorf("%s: the authoritative record of %s leads to %v, not %v", c.Name, host, got, want)
	}
	return nil
}

// Leads returns where the record's chains from name end.
func (r Record) Leads(name string) []string {
	var ends []string
	for _, e := range r.Spec.Endpoints {
		if e.Name != name || e.Type == "TXT" {
			continue
		}
		for _, target := range e.Targets {
			if e.Type == "CNAME" && strings.HasSuffix(target, Zone) {
				ends = append(ends, r.Leads(target)...)
			} else {
				ends = append(ends, target)
			}
		}
	}
	return ends
}

// Settled returns nil once every operator has read that just these clusters are
// active, and has published them.
func (l *Lab) Settled(host string, clusters ...*Cluster) error {
	want := strings.Join(names(clusters), ",")
	for _, c := range l.Clusters {
		record, err := c.sourceOf(host)
		if err != nil {
			return err
		}
		var read []string
		if !c.Secondary {
			read = append(read, record.Status.ActiveGroups)
		}
		for _, remote := range record.Status.Remotes {
			read = append(read, remote.ActiveGroups)
		}
		if len(read) != l.options.Primaries || slices.ContainsFunc(read, func(got string) bool { return got != want }) {
			return fmt.Errorf("%s: the operators of %s have read %q, not %q", c.Name, host, read, want)
		}
	}
	return l.Published(host, clusters...)
}
