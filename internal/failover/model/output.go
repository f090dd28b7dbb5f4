package model

import (
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// storeHost puts a judged host into the result, or takes it out if it has no site.
func (m *Model) storeHost(h *host, now time.Time) {
	var dataRecords []*object.Record
	for _, found := range h.dataRecords {
		dataRecords = append(dataRecords, found.object)
	}
	m.results.SetDataRecords(h.name, dataRecords)

	if len(h.sites) > 0 {
		h.decided = m.describeHost(h, now)
		m.results.SetHost(h.decided)
		return
	}
	h.decided = nil
	m.results.DeleteHost(h.name)
	if len(h.records) == 0 && len(h.probes) == 0 {
		delete(m.hosts, h.name)
	}
}

func (m *Model) describeHost(h *host, now time.Time) *result.Host {
	described := &result.Host{
		Name:            h.name,
		Sites:           make([]result.Site, len(h.sites)),
		MaxTTL:          m.rulesOf(h.governance.policy).Objective().MaxTTL,
		LastResort:      m.scopes[h.sites[0].scope].lastResortOf(h),
		LatchedOut:      m.scopes[h.sites[0].scope].decision.LatchedOut(),
		IsFenced:        m.scopes[h.sites[0].scope].decision.IsFenced(),
		OwnerNamespaces: h.owners,
		Checks:          m.describeChecks(h),
	}
	if p := h.governance.policy; p != nil {
		described.Policy = p.Object
	}
	lagged := h.laggingSources()
	for i, s := range h.sites {
		site := result.Site{
			Site:          s.health,
			Scope:         s.scope,
			Active:        m.scopes[s.scope].decision.Active,
			Kept:          m.scopes[s.scope].decision.Keeps(s.health),
			Sources:       make([]result.Source, len(s.sources)),
			FromPublished: s.fromPublished,
		}
		for j, record := range s.sources {
			source := result.Source{Record: record, Active: m.scopes[s.scopeOf(record)].decision.Active}
			if s.departure == nil {
				source.LaggingSince = laggingSince(source, lagged[sourceKey{s.cluster.name, record.Key}], now)
			}
			site.Sources[j] = source
		}
		described.Sites[i] = site
	}
	described.Mispublished = m.isMispublished(described)
	for _, found := range h.records {
		if found.cluster.local && found.object.Zone != "" {
			described.ZoneRecords = append(described.ZoneRecords, found.object)
		}
	}
	return described
}

// lastResortOf keeps a policy's last resort from the hosts of other namespaces that share the scope.
func (s *scope) lastResortOf(h *host) []string {
	isFromPolicy := len(s.decision.LastResort) > 0 && s.policy != nil && len(s.policy.Object.Spec.LastResort) > 0
	if isFromPolicy && !slices.Contains(h.namespaces(), s.policy.Object.Key.Namespace) {
		return nil
	}
	return s.decision.LastResort
}

type sourceKey struct {
	cluster string
	record  kube.Key
}

// laggingSources returns the sources that lagged at the last decision.
func (h *host) laggingSources() map[sourceKey]result.Source {
	if h.decided == nil {
		return nil
	}
	lagging := map[sourceKey]result.Source{}
	for site, source := range h.decided.Sources() {
		if !source.LaggingSince.IsZero() {
			lagging[sourceKey{site.Cluster, source.Key}] = source
		}
	}
	return lagging
}

// laggingSince returns since when a record has lagged its scope's present active set, or zero.
// old is the source at the last decision, if it lagged then.
func laggingSince(source, old result.Source, now time.Time) time.Time {
	switch {
	case !source.Lags(source.Active):
		return time.Time{}
	case !old.LaggingSince.IsZero() && slices.Equal(old.Active, source.Active):
		return old.LaggingSince
	}
	return now
}

func (m *Model) setHostProblems(h *host, found []result.Problem) {
	held := m.hostProblems[h]
	m.replaceProblems(&held, found)
	if len(held) == 0 {
		delete(m.hostProblems, h)
	} else {
		m.hostProblems[h] = held
	}
}

// replaceProblems gives a host or a scope its new list of problems. A problem
// that many share, or that outlasts an update, enters the result only once.
func (m *Model) replaceProblems(held *[]result.Problem, found []result.Problem) {
	for _, problem := range found {
		m.problemHolders.add(problem, 1)
		if m.problemHolders[problem] == 1 {
			m.results.AddProblem(problem)
		}
	}
	for _, problem := range *held {
		m.problemHolders.add(problem, -1)
		if m.problemHolders[problem] == 0 {
			m.results.DeleteProblem(problem)
		}
	}
	*held = found
}
