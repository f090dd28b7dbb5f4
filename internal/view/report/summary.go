package report

import (
	"fmt"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/decide"
)

// Summary is a report at a glance.
type Summary struct {
	// Harm is the worst of any host. It is at least Degraded while a cluster does not answer.
	Harm Harm `json:"-"`
	// Headline is one line on the whole system.
	Headline string `json:"headline"`
	// Hosts counts all of them, Outages and Degraded those with that harm, and Drained those with a drained group.
	Hosts    int `json:"hosts"`
	Outages  int `json:"outages"`
	Degraded int `json:"degraded"`
	Drained  int `json:"drained"`
	// Unchecked counts the hosts whose applications could fail unnoticed, whatever their harm.
	Unchecked int `json:"unchecked,omitempty"`
	// Waiting counts the hosts that wait for a person.
	Waiting int `json:"waiting,omitempty"`
	// OutageSince and DegradedSince are those of the host that has had that harm longest, where it is known.
	OutageSince   time.Time `json:"outageSince,omitzero"`
	DegradedSince time.Time `json:"degradedSince,omitzero"`
	// Clusters has the report's, in the same order.
	Clusters []ClusterSummary `json:"clusters"`

	// curable counts the outages that a person can end, and cure names how the first can be.
	curable int
	cure    string
}

// ClusterSummary counts a cluster's hosts by what the cluster does for them. Each is counted once.
type ClusterSummary struct {
	Cluster
	Serving int `json:"serving"`
	Standby int `json:"standby"`
	Drained int `json:"drained"`
	Latched int `json:"latched"`
	Failed  int `json:"failed"`
	// Outages counts those of Failed that no other cluster serves either.
	Outages int `json:"outages"`
	// Unchecked counts the hosts that would be Serving, where nothing checks those and all the others have failed.
	Unchecked int `json:"unchecked,omitempty"`
}

// Answers reports whether the cluster's API works. One that has just stopped is still in sight during `grace`.
func (c Cluster) Answers() bool { return c.InSight && c.Failure == "" }

// Harm is an Outage only if the cluster serves nothing, so that one broken application does not condemn every cluster.
func (c ClusterSummary) Harm() Harm {
	switch {
	case c.Outages > 0 && c.Serving == 0:
		return Outage
	case c.Failed > 0 || c.Latched > 0 || !c.Answers():
		return Degraded
	}
	return Fine
}

// Summarize needs only Ready, Clusters and Hosts.
func (r Report) Summarize() Summary {
	s := Summary{Hosts: len(r.Hosts), Clusters: make([]ClusterSummary, len(r.Clusters))}
	byName := map[string]*ClusterSummary{}
	for i, cluster := range r.Clusters {
		s.Clusters[i].Cluster = cluster
		byName[cluster.Name] = &s.Clusters[i]
		if !cluster.Answers() {
			s.Harm = Degraded
		}
	}
	for _, host := range r.Hosts {
		s.count(host, byName)
	}
	for i := range s.Clusters {
		if c := &s.Clusters[i]; c.Serving > 0 || c.Failed == 0 {
			c.Serving, c.Unchecked = c.Serving+c.Unchecked, 0
		}
	}
	if !r.Ready {
		s.Harm = Outage
		s.Headline = "Not ready: the clusters have yet to sync, and this name server's queries get SERVFAIL."
		return s
	}
	sentences := []string{s.onHosts()}
	if s.curable > 0 && s.curable < s.Outages {
		sentences = append(sentences, fmt.Sprintf("For %s, %s would end it.", CountHosts(s.curable), s.cure))
	}
	if s.Waiting > s.curable {
		sentences = append(sentences, "A person has to decide for "+CountHosts(s.Waiting)+".")
	}
	if s.Unchecked > 0 {
		sentences = append(sentences, "Nothing checks "+CountHosts(s.Unchecked)+".")
	}
	s.Headline = strings.Join(append(sentences, s.onClusters()...), " ")
	return s
}

func (s *Summary) count(host Host, clusters map[string]*ClusterSummary) {
	harm := host.Harm()
	s.Harm = max(s.Harm, harm)
	switch harm {
	case Outage:
		s.Outages++
		s.OutageSince = deadline.Earliest(s.OutageSince, host.TroubleSince())
	case Degraded:
		s.Degraded++
		s.DegradedSince = deadline.Earliest(s.DegradedSince, host.TroubleSince())
	case Fine, Unchecked:
	}
	if cure := host.outageEndsBy(); cure != "" {
		s.curable++
		if s.cure != "" && s.cure != cure {
			cure = "a promotion or a drain"
		}
		s.cure = cure
	}
	if host.Unchecked != "" {
		s.Unchecked++
	}
	if host.Wait != nil {
		s.Waiting++
	}
	drained := false
	for _, group := range host.Groups {
		drained = drained || group.State == decide.Drained
		for _, name := range group.Clusters {
			if cluster := clusters[name]; cluster != nil {
				cluster.count(group.State, harm, host.Unchecked != "")
			}
		}
	}
	if drained {
		s.Drained++
	}
}

func (c *ClusterSummary) count(state decide.State, harm Harm, isUnchecked bool) {
	switch {
	case state == Unlisted, state == Unknown:
	case state == decide.Drained:
		c.Drained++
	case state == decide.Latched:
		c.Latched++
	case state == decide.Standby:
		c.Standby++
	case harm == Outage:
		c.Failed++
		c.Outages++
	case state.Serves() && isUnchecked:
		c.Unchecked++
	case state.Serves():
		c.Serving++
	default:
		c.Failed++
	}
}

func (s *Summary) onHosts() string {
	switch {
	case s.Hosts == 0:
		return "No cluster has a host yet."
	case s.Outages > 0:
		text := fmt.Sprintf("Outage: no address works for %d of %s", s.Outages, CountHosts(s.Hosts))
		if s.curable == s.Outages {
			text = fmt.Sprintf("Outage for %d of %s: %s would end it", s.Outages, CountHosts(s.Hosts), s.cure)
		}
		if s.Degraded > 0 {
			text += fmt.Sprintf(", and %d more %s degraded", s.Degraded, isOrAre(s.Degraded))
		}
		return text + "."
	case s.Degraded > 0:
		return fmt.Sprintf("Every host is served, but %d of %d %s degraded.", s.Degraded, s.Hosts, isOrAre(s.Degraded))
	case s.Drained > 0:
		return fmt.Sprintf("Every host is served (%d in all, %d with a planned drain).", s.Hosts, s.Drained)
	}
	return fmt.Sprintf("Every host is served (%d in all).", s.Hosts)
}

func (s *Summary) onClusters() []string {
	var silent, stored, sentences []string
	for _, cluster := range s.Clusters {
		if !cluster.Answers() {
			silent = append(silent, cluster.Name)
		}
		if cluster.Stored {
			stored = append(stored, cluster.Name)
		}
	}
	if len(silent) > 0 {
		sentences = append(sentences, "No answer from the API of "+strings.Join(silent, ", ")+".")
	}
	if len(stored) > 0 {
		sentences = append(sentences, "Running from the stored state of "+strings.Join(stored, ", ")+".")
	}
	return sentences
}

// CountHosts returns "1 host" or "N hosts".
func CountHosts(n int) string {
	if n == 1 {
		return "1 host"
	}
	return fmt.Sprintf("%d hosts", n)
}

func isOrAre(n int) string {
	if n == 1 {
		return "is"
	}
	return "are"
}
