package snapshot

import (
	"archive/zip"
	"cmp"
	"errors"
	"hash/maphash"
	"io"
	"iter"
	"maps"
	"reflect"
	"slices"

	json "github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// storedDecision is a line of decisionsEntry. It is about a scope or a host.
type storedDecision struct {
	Name   string   `json:"name"`
	Active []string `json:"active,omitempty"`
	Owners []string `json:"owners,omitempty"`
	// Latch is set for a scope whose latch is not yet in the local cluster.
	Latch *v1alpha1.FailoverLatch `json:"latch,omitzero"`
}

// summary is all that the file takes from the results.
type summary struct {
	// results are read again for each write, so that the decisions are never in memory a second time.
	results []*result.Result
	// digest stands for the decisions, less their latches.
	digest uint64
	// latches has those of the decisions, in order.
	latches []*v1alpha1.FailoverLatch
	// checked has the verdicts of the direct checks that overrule a probe.
	checked map[probeID]checkedVerdict
}

type probeID struct {
	cluster string
	key     kube.Key
}

type checkedVerdict struct {
	verdict object.Verdict
	failure string
}

func summarize(results []*result.Result) *summary {
	s := &summary{results: results, checked: map[probeID]checkedVerdict{}}
	var digest maphash.Hash
	digest.SetSeed(digestSeed)
	for decision := range decisionsIn(results) {
		addToDigest(&digest, decision.Name)
		addToDigest(&digest, decision.Active...)
		addToDigest(&digest, decision.Owners...)
		if decision.Latch != nil {
			s.latches = append(s.latches, decision.Latch)
		}
	}
	s.digest = digest.Sum64()
	for _, r := range results {
		for host := range r.Hosts() {
			s.addCheckedVerdicts(host)
		}
	}
	return s
}

var digestSeed = maphash.MakeSeed()

// addToDigest writes the lengths too, which keeps lists and texts apart whatever they hold.
func addToDigest(digest *maphash.Hash, texts ...string) {
	maphash.WriteComparable(digest, len(texts))
	for _, text := range texts {
		maphash.WriteComparable(digest, len(text))
		digest.WriteString(text)
	}
}

// decisionsIn yields the lines of decisionsEntry.
func decisionsIn(results []*result.Result) iter.Seq[storedDecision] {
	return func(yield func(storedDecision) bool) {
		for _, r := range results {
			for scope := range r.Scopes() {
				if !yield(storedDecision{Name: scope.Name, Active: scope.Decision.Active, Latch: unwrittenLatch(scope)}) {
					return
				}
			}
			for host := range r.Hosts() {
				if len(host.OwnerNamespaces) > 0 && !yield(storedDecision{Name: host.Name, Owners: host.OwnerNamespaces}) {
					return
				}
			}
		}
	}
}

// unwrittenLatch returns a scope's latch if the local cluster does not have it, or else nil.
func unwrittenLatch(scope *result.Scope) *v1alpha1.FailoverLatch {
	if scope.UnstoredLatch() == nil {
		return nil
	}
	return object.LatchObject("", scope.Name, scope.Decision.Latch)
}

func (s *summary) addCheckedVerdicts(host *result.Host) {
	for _, site := range host.Sites {
		for _, reading := range site.Readings {
			if checked, overrules := verdictOf(reading); overrules {
				s.checked[probeID{site.Cluster, reading.Probe.Key}] = checked
			}
		}
	}
}

// verdictOf returns what is stored in place of a probe's verdict, if that differs.
func verdictOf(reading health.Reading) (checked checkedVerdict, overrules bool) {
	checked.verdict = object.Passing
	if reading.IsOut() {
		checked = checkedVerdict{object.Failing, cmp.Or(reading.Failure, "had failed")}
	}
	// A connect that works does not overrule a false probe, so a failed one must not be stored as that.
	canOverrule := reading.Level != health.Unknown && !reading.Probe.Request.ConnectOnly && !reading.Probe.OfPolicy
	return checked, canOverrule && checked.verdict != reading.Probe.Verdict
}

// ProbeToStore returns a probe as the file has it, given the reading of it.
func ProbeToStore(reading health.Reading) *object.Probe {
	if checked, overrules := verdictOf(reading); overrules {
		return checked.applyTo(reading.Probe)
	}
	return reading.Probe
}

func (c checkedVerdict) applyTo(probe *object.Probe) *object.Probe {
	amended := *probe
	amended.Verdict, amended.Failure, amended.CannotConnect = c.verdict, c.failure, false
	return &amended
}

func (s *summary) equal(other *summary) bool {
	return maps.Equal(s.checked, other.checked) && s.digest == other.digest && reflect.DeepEqual(s.latches, other.latches)
}

// dropResults frees the results, which newer ones replace. The summary can then be compared, but not written.
func (s *summary) dropResults() { s.results = nil }

func (s *summary) write(out io.Writer) error {
	for decision := range decisionsIn(s.results) {
		if err := object.WriteLine(out, decision); err != nil {
			return err
		}
	}
	return nil
}

func readDecisions(archive *zip.Reader) (engine.Stored, error) {
	decisions := engine.Stored{
		ActiveSets: map[string][]string{},
		Owners:     map[string][]string{},
		Latches:    map[string]*object.LatchSpec{},
	}
	err := readLines(archive, decisionsEntry, func(line []byte) error {
		var stored storedDecision
		if err := json.Unmarshal(line, &stored); err != nil {
			return err
		}
		if err := stored.check(); err != nil {
			return err
		}
		if len(stored.Active) > 0 {
			decisions.ActiveSets[stored.Name] = slices.Compact(slices.Sorted(slices.Values(stored.Active)))
		}
		if len(stored.Owners) > 0 {
			decisions.Owners[stored.Name] = stored.Owners
		}
		if stored.Latch == nil {
			return nil
		}
		return addLatch(decisions, stored.Latch)
	})
	return decisions, err
}

// addLatch admits a stored latch as a watch would. One that is refused is left out, and spoils nothing else.
func addLatch(d engine.Stored, stored *v1alpha1.FailoverLatch) error {
	data, err := json.Marshal(stored, object.AnyText)
	if err != nil {
		return err
	}
	latch, err := object.Latches.Decode(data)
	if err != nil {
		return err
	}
	if latch.Refusal != "" {
		log.Warningf("The stored latch of %s is not used: %s", latch.Scope, latch.Refusal)
		return nil
	}
	d.Latches[latch.Scope] = object.WinningLatch(d.Latches[latch.Scope], &latch.Spec)
	return nil
}

func (d storedDecision) check() error {
	if len(d.Name) > object.MaxStoredTextBytes || len(d.Active) > object.MaxGroups {
		return errors.New("the name or the active set is too long")
	}
	for _, group := range d.Active {
		if err := object.CheckGroup(group); err != nil {
			return err
		}
	}
	for _, namespace := range d.Owners {
		if len(namespace) > validation.DNS1123LabelMaxLength {
			return errors.New("an owner is too long to be a namespace")
		}
	}
	return nil
}

// withCheckedVerdict gives a probe the verdict that we act on. A check of an application that
// hangs takes long to fail, and until then a restart would bring it back on its true probe.
func withCheckedVerdict(cluster string, probe *object.Probe, decided *summary) *object.Probe {
	checked, isOverruled := decided.checked[probeID{cluster, probe.Key}]
	if !isOverruled {
		return probe
	}
	return checked.applyTo(probe)
}
