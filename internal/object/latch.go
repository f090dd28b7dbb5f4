package object

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
)

// Latches is the kind FailoverLatch. They are in the name servers' namespace.
var Latches = &Kind[*Latch]{
	Resource: &kube.Resource[*Latch]{
		Collection: kube.Collection{Prefix: ownPrefix, Plural: "failoverlatches"},
		NewWire:    func() kube.Wire[*Latch] { return new(latchWire) },
		Optional:   true,
		Quota: &kube.Quota[*Latch]{
			BytesIfLarge: latchBytesIfLarge,
			Ordinary:     kube.Allowance{Namespace: 60_000, Cluster: 60_000},
			Large:        kube.Allowance{Namespace: 8 << 20, Cluster: 8 << 20},
		},
	},
	Store:   writeLatch,
	restore: func(l *Latch, notes storedNotes) { l.Refusal = cmp.Or(notes.Refusal, l.Refusal) },
}

// Latch is a FailoverLatch.
type Latch struct {
	Key kube.Key
	// Scope is canonical.
	Scope string
	Spec  LatchSpec
	// Refusal says why the latch is ignored, if it is.
	Refusal string
}

// Equal implements kube.Object.
func (l *Latch) Equal(other *Latch) bool { return reflect.DeepEqual(l, other) }

// LatchSpec is where a scope's traffic has gone under `failback: Manual`. It never changes once it is made.
// One with no group that serves has been lifted, and only carries the counter on.
type LatchSpec struct {
	// Counter orders a scope's latches and promotions. Clocks would not do, because they differ between clusters.
	Counter int64 `json:"counter"`
	// Serving has the groups that took the traffic, sorted, and Tier is their tier at that time.
	Serving []string `json:"serving,omitempty"`
	Tier    int      `json:"tier"`
	// Out has the groups that stay out until a promotion, sorted.
	Out []string `json:"out,omitempty"`
	// Forced keeps all other groups out, until one that was promoted while unhealthy has become healthy.
	Forced bool `json:"forced,omitempty"`
	// Unconfirmed marks a promotion that some voter may not know of. It is answered without a majority.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Addresses are those of Serving. They are answered if no cluster has a record of those groups any more.
	Addresses []string `json:"addresses,omitempty"`

	// Policy is the NAMESPACE/NAME of the FailoverPolicy that asked for it. Only that one can lift it.
	Policy string `json:"policy,omitempty"`
	// Why says what moved the traffic, and By who promoted the group, if a person did.
	Why string `json:"why,omitempty"`
	By  string `json:"by,omitempty"`
}

// WhyPromoted is the Why of a promotion. It is part of the stored format, because a promotion need not name its author.
const WhyPromoted = "promoted"

// IsPromotion reports whether a person moved the traffic. l may be nil.
func (l *LatchSpec) IsPromotion() bool { return l != nil && (l.By != "" || l.Why == WhyPromoted) }

// InForce reports whether there is a latch, and it has not been lifted. l may be nil.
func (l *LatchSpec) InForce() bool { return l != nil && len(l.Serving) > 0 }

// KeepsOut reports whether a group waits for a promotion. l may be nil.
func (l *LatchSpec) KeepsOut(group string) bool { return l != nil && slices.Contains(l.Out, group) }

// Beats reports whether a latch replaces another: the higher counter wins, and then the one that has gone further. Either may be nil.
func (l *LatchSpec) Beats(other *LatchSpec) bool {
	if l == nil || other == nil {
		return l != nil
	}
	order := cmp.Or(
		cmp.Compare(l.Counter, other.Counter),
		cmp.Compare(l.reach(), other.reach()),
		cmp.Compare(len(l.Out), len(other.Out)),
		slices.Compare(l.Out, other.Out),
		slices.Compare(l.Serving, other.Serving),
	)
	return order > 0 || (order == 0 && l.Forced && !other.Forced)
}

// reach orders latches of one counter. One that keeps nothing out has only found the traffic somewhere, as a
// name server does that has no peers yet. Of those the earliest tier wins, as it would have if all had been known.
func (l *LatchSpec) reach() int {
	if len(l.Out) == 0 {
		return -l.Tier
	}
	return l.Tier
}

// WinningLatch returns the latch that beats the others, the first of equals, or nil if there is none.
func WinningLatch(latches ...*LatchSpec) *LatchSpec {
	var winner *LatchSpec
	for _, latch := range latches {
		if latch.Beats(winner) {
			winner = latch
		}
	}
	return winner
}

// NextCounter returns the counter of a latch that replaces this one. l may be nil.
func (l *LatchSpec) NextCounter() int64 {
	if l == nil {
		return 1
	}
	return l.Counter + 1
}

// promotionStep is far more latches than name servers make between two promotions.
const promotionStep = 1_000_000

// PromotionCounter returns the counter of a promotion that replaces this latch, and with it all those that
// name servers may have made from it where the promoter could not look. l may be nil.
func (l *LatchSpec) PromotionCounter() int64 {
	return (l.NextCounter()/promotionStep + 1) * promotionStep
}

// Follows reports whether no promotion lies between another latch and this one.
func (l *LatchSpec) Follows(other *LatchSpec) bool {
	return l.Counter/promotionStep == other.Counter/promotionStep
}

// maxPolicyKeyBytes is the longest NAMESPACE/NAME.
const maxPolicyKeyBytes = 63 + 1 + 253

type latchWire struct {
	kube.Header
	Spec json.RawMessage `json:"spec"`
}

// Slim implements kube.Wire.
func (w *latchWire) Slim() *Latch {
	written, decodeErr := decodeSpec[v1alpha1.FailoverLatchSpec](w.Spec)
	latch := &Latch{Key: w.Key(), Scope: optionalName(written.Scope)}
	spec, specErr := readLatchSpec(written)
	// The version comes first, because another one may give the fields other types.
	err := cmp.Or(checkNotNewer(written.Version), decodeErr, checkLatchName(latch), specErr)
	if err != nil {
		latch.Refusal = shortReason(err.Error())
		return latch
	}
	latch.Spec = spec
	return latch
}

func checkNotNewer(version int32) error {
	if version > v1alpha1.LatchVersion {
		return fmt.Errorf("it has format version %d, and this server reads version %d", version, v1alpha1.LatchVersion)
	}
	return nil
}

// checkLatchName sees to it that a namespace has only one latch for a scope.
func checkLatchName(latch *Latch) error {
	if err := dnsutil.CheckName(latch.Scope); err != nil {
		return inField("spec.scope", err)
	}
	if name := LatchName(latch.Scope); latch.Key.Name != name {
		return fmt.Errorf("the latch of %s has to be named %s", dnsutil.Display(latch.Scope), name)
	}
	return nil
}

func readLatchSpec(written v1alpha1.FailoverLatchSpec) (LatchSpec, error) {
	switch {
	case written.Version < 1:
		return LatchSpec{}, errors.New("it has no format version")
	case written.Counter < 1 || written.Counter > v1alpha1.MaxLatchCounter:
		return LatchSpec{}, fmt.Errorf("spec.counter: %d is out of range", written.Counter)
	case written.Tier < 0:
		return LatchSpec{}, fmt.Errorf("spec.tier: %d is below 0", written.Tier)
	}
	serving, servingErr := readGroups(written.Serving, v1alpha1.MaxTierGroups)
	out, outErr := readGroups(written.Out, v1alpha1.MaxLatchedGroups)
	latch := LatchSpec{
		Counter:     written.Counter,
		Serving:     serving,
		Tier:        written.Tier,
		Out:         out,
		Forced:      written.Forced,
		Unconfirmed: written.Unconfirmed,
		Addresses:   usableAddresses(written.Addresses),
		Policy:      written.Policy,
		Why:         oneShortLine(written.Why),
		By:          oneShortLine(written.By),
	}
	return latch, cmp.Or(
		inField("spec.serving", servingErr),
		inField("spec.out", outErr),
		checkLength("spec.policy", written.Policy, maxPolicyKeyBytes),
	)
}

// usableAddresses leaves out what cannot be answered. Refusing the whole latch for it would let an old primary back in.
func usableAddresses(entries []string) []string {
	var addresses []string
	for _, entry := range entries[:min(len(entries), v1alpha1.MaxAddresses)] {
		address := keptName(CanonicalAddress(entry))
		if isIPAddress(address) || checkPlainName(address) == nil {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// LatchName returns the name of a canonical scope's FailoverLatch. It is part of the stored format.
// It is the scope itself, unless Kubernetes allows no such name, as with an underscore.
func LatchName(scope string) string {
	name := dnsutil.Display(scope)
	if len(validation.IsDNS1123Subdomain(name)) == 0 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("scope-%x", sum[:16])
}

// LatchObject returns the FailoverLatch that stores a canonical scope's latch in a namespace.
func LatchObject(namespace, scope string, latch *LatchSpec) *v1alpha1.FailoverLatch {
	return &v1alpha1.FailoverLatch{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.FailoverLatchKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: LatchName(scope)},
		Spec: v1alpha1.FailoverLatchSpec{
			Version:     v1alpha1.LatchVersion,
			Scope:       dnsutil.Display(scope),
			Counter:     latch.Counter,
			Serving:     latch.Serving,
			Tier:        latch.Tier,
			Out:         latch.Out,
			Forced:      latch.Forced,
			Unconfirmed: latch.Unconfirmed,
			Addresses:   latch.Addresses,
			Policy:      latch.Policy,
			Why:         fmt.Sprintf("%.*s", v1alpha1.MaxNoteLength, latch.Why),
			By:          fmt.Sprintf("%.*s", v1alpha1.MaxNoteLength, latch.By),
		},
	}
}

func latchBytesIfLarge(latch *Latch) int {
	size := sizeOfTexts(latch.Spec.Serving) + sizeOfTexts(latch.Spec.Out) + sizeOfTexts(latch.Spec.Addresses)
	return ifOver(size, ordinaryBytes)
}

func writeLatch(out io.Writer, key kube.Key, latch *Latch) error {
	return WriteLine(out, ruleOf(key, latch.Refusal, LatchObject(key.Namespace, latch.Scope, &latch.Spec).Spec))
}
