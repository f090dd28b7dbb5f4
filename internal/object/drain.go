package object

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/kube"
)

// Drains is the kind Drain, which has no namespace.
var Drains = &Kind[*Drain]{
	Resource: &kube.Resource[*Drain]{
		Collection: kube.Collection{Prefix: ownPrefix, Plural: "drains"},
		NewWire:    func() kube.Wire[*Drain] { return new(drainWire) },
		Optional:   true,
		Quota: &kube.Quota[*Drain]{
			BytesIfLarge: drainBytesIfLarge,
			Ordinary:     kube.Allowance{Namespace: 1000, Cluster: 1000},
			Large:        kube.Allowance{Namespace: 4 << 20, Cluster: 4 << 20},
		},
	},
	Store:   writeDrain,
	restore: func(d *Drain, notes storedNotes) { d.Refusal = cmp.Or(notes.Refusal, d.Refusal) },
}

// Drain is a Drain.
type Drain struct {
	Name  string
	Group string
	// Hosts is empty for all of them.
	Hosts, Except Hosts
	// From and Until are zero where they are not set.
	From, Until time.Time
	Reason, By  string
	// Generation is for the status alone. It differs between clusters, and is not part of the stored state.
	Generation int64
	// Refusal says why the drain is ignored, if it is.
	Refusal string
}

// Equal implements kube.Object.
func (d *Drain) Equal(other *Drain) bool { return reflect.DeepEqual(d, other) }

// Covers reports whether the drain is for a canonical host.
func (d *Drain) Covers(host string) bool {
	return (len(d.Hosts) == 0 || d.Hosts.Match(host)) && !d.Except.Match(host)
}

// RunsAt reports whether the drain is in force at a time.
func (d *Drain) RunsAt(now time.Time) bool {
	hasEnded := !d.Until.IsZero() && !now.Before(d.Until)
	return d.Refusal == "" && !now.Before(d.From) && !hasEnded
}

type drainWire struct {
	kube.Header
	Spec json.RawMessage `json:"spec"`
}

// Slim implements kube.Wire.
func (w *drainWire) Slim() *Drain {
	drain, err := readDrainSpec(w.Spec)
	if err != nil {
		drain = &Drain{Refusal: shortReason(err.Error())}
	}
	drain.Name = keptName(w.Metadata.Name)
	drain.Generation = w.Metadata.Generation
	return drain
}

func readDrainSpec(data json.RawMessage) (*Drain, error) {
	written, err := decodeSpec[v1alpha1.DrainSpec](data)
	if err != nil {
		return nil, err
	}
	// An empty list is more likely a template's mistake than a wish to drain everything.
	if written.Hosts != nil && len(written.Hosts) == 0 {
		return nil, errors.New("spec.hosts: it is empty; leave it out to drain all hosts")
	}
	hosts, hostsErr := readHosts(written.Hosts)
	except, exceptErr := readHosts(written.Except)
	drain := &Drain{
		Group:  AsTyped(written.Group),
		Hosts:  hosts,
		Except: except,
		From:   optionalTime(written.From),
		Until:  optionalTime(written.Until),
		Reason: oneShortLine(written.Reason),
		By:     oneShortLine(written.By),
	}
	if written.Until != nil && !drain.Until.After(drain.From) {
		return nil, errors.New("spec.until: it is not after spec.from")
	}
	return drain, cmp.Or(
		inField("spec.group", CheckGroup(drain.Group)),
		inField("spec.hosts", hostsErr),
		inField("spec.except", exceptErr),
	)
}

func optionalTime(written *metav1.Time) time.Time {
	if written == nil {
		return time.Time{}
	}
	return written.UTC()
}

func drainBytesIfLarge(drain *Drain) int {
	return ifOver(sizeOfTexts(drain.Hosts)+sizeOfTexts(drain.Except), ordinaryBytes)
}

func writeDrain(out io.Writer, key kube.Key, drain *Drain) error {
	return WriteLine(out, ruleOf(key, drain.Refusal, v1alpha1.DrainSpec{
		Group:  drain.Group,
		Hosts:  drain.Hosts,
		Except: drain.Except,
		From:   storedTime(drain.From),
		Until:  storedTime(drain.Until),
		Reason: drain.Reason,
		By:     drain.By,
	}))
}

func storedTime(at time.Time) *metav1.Time {
	if at.IsZero() {
		return nil
	}
	return &metav1.Time{Time: at}
}
