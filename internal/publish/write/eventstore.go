package write

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/internal/wording"
)

const (
	eventReason = "ActiveGroupsChanged"

	// replicaLag is how much later than another a replica may see the same change.
	replicaLag = 30 * time.Second
	// writtenAnnotation has the time of an Event's last write, because lastTimestamp has only whole seconds.
	writtenAnnotation = "activegroups/written"
	// statesAnnotation has a hash of the transition's changes of state.
	statesAnnotation = "activegroups/states"
	maxMessage       = 1000
	// eventsPerSet bounds the Events of a record that flaps.
	eventsPerSet = 8
)

// event has the fields of a Kubernetes Event that are used.
type event struct {
	Metadata struct {
		Name            string            `json:"name"`
		ResourceVersion string            `json:"resourceVersion,omitempty"`
		Annotations     map[string]string `json:"annotations"`
	} `json:"metadata"`
	InvolvedObject reference `json:"involvedObject"`
	Source         struct {
		Component string `json:"component"`
	} `json:"source"`
	Type           string `json:"type"`
	Reason         string `json:"reason"`
	Message        string `json:"message"`
	Count          int    `json:"count"`
	FirstTimestamp string `json:"firstTimestamp"`
	LastTimestamp  string `json:"lastTimestamp"`
}

type reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

// writtenAt returns when the Event was last written, or zero if it does not exist.
func (e *event) writtenAt() time.Time {
	at, _ := time.Parse(time.RFC3339Nano, e.Metadata.Annotations[writtenAnnotation])
	return at
}

// storeEvent writes the Event for an occurrence, unless another replica has.
func storeEvent(ctx context.Context, api kube.API, o *occurrence) error {
	newSetEvents, err := o.getEvents(ctx, api, o.After)
	if err != nil {
		return err
	}
	oldSetEvents := newSetEvents
	if o.Moved() {
		oldSetEvents, err = o.getEvents(ctx, api, o.Before)
		if err != nil {
			return err
		}
	}
	if o.alreadyReported(oldSetEvents, newSetEvents) {
		return nil
	}

	target := o.chooseEvent(newSetEvents)
	request := kube.Request{Method: http.MethodPatch, Path: o.eventsPath() + "/" + target.Metadata.Name}
	if target.Count == 0 {
		request = kube.Request{Method: http.MethodPost, Path: o.eventsPath()}
	}
	o.addTo(target, time.Now().UTC())
	request.Body, err = json.Marshal(target)
	if err != nil {
		return err
	}
	_, err = api.Do(ctx, request)
	if kube.HasCode(err, http.StatusConflict) {
		// Another replica has just written it.
		return nil
	}
	return err
}

// statesHash leaves out the causes, so it is the same in every replica.
func (o *occurrence) statesHash() string {
	sum := sha256.Sum256(fmt.Append(nil, o.Groups))
	return fmt.Sprintf("%x", sum[:8])
}

func (o *occurrence) hasSameStates(e *event) bool {
	return e.Metadata.Annotations[statesAnnotation] == o.statesHash()
}

// alreadyReported reports whether another replica has written the Event for this change. It has if it wrote
// after we saw the change, or shortly before that and nothing has happened to the record in the old set since.
func (o *occurrence) alreadyReported(oldSetEvents, newSetEvents []*event) bool {
	for _, e := range newSetEvents {
		written := e.writtenAt()
		if o.hasSameStates(e) && !written.Before(o.Time) {
			return true
		}
		// Replicas may put one move down to different states, such as unhealthy and out of sight.
		mayBeSame := o.Moved() || o.hasSameStates(e)
		isLatest := !slices.ContainsFunc(oldSetEvents, func(old *event) bool { return old.writtenAt().After(written) })
		if mayBeSame && isLatest && o.Time.Sub(written) < replicaLag {
			return true
		}
	}
	return false
}

// chooseEvent returns a new Event while the set has room for one. After that it returns the newest that has the
// same states, so that flapping overwrites no other cause, or else the oldest. Replicas word a cause
// differently, so the wording must have no part in the choice.
func (o *occurrence) chooseEvent(existing []*event) *event {
	if len(existing) < eventsPerSet {
		e := new(event)
		e.Metadata.Name = o.eventName(o.After, len(existing))
		return e
	}
	byAge := slices.SortedFunc(slices.Values(existing), func(a, b *event) int {
		return a.writtenAt().Compare(b.writtenAt())
	})
	for _, e := range slices.Backward(byAge) {
		if o.hasSameStates(e) {
			return e
		}
	}
	return byAge[0]
}

func (o *occurrence) eventsPath() string {
	return "/api/v1/namespaces/" + o.record.Namespace + "/events"
}

// eventName returns the name of one of the record's Events for an active set. Every replica comes to the same one.
func (o *occurrence) eventName(set []string, turn int) string {
	// A name has at most 253 characters, and each of its labels ends with a letter or a digit.
	prefix := strings.TrimRight(fmt.Sprintf("%.200s", o.record.Name), ".-")
	sum := sha256.Sum256([]byte(o.uid + " " + strings.Join(set, ",")))
	name := fmt.Sprintf("%s.%x", prefix, sum[:8])
	if turn > 0 {
		name += fmt.Sprintf("-%d", turn)
	}
	return name
}

// getEvents reads the record's Events for an active set, up to the first that does not exist.
func (o *occurrence) getEvents(ctx context.Context, api kube.API, set []string) ([]*event, error) {
	var events []*event
	for turn := range eventsPerSet {
		e, err := kube.Get[event](ctx, api, o.eventsPath()+"/"+o.eventName(set, turn))
		if kube.HasCode(err, http.StatusNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		events = append(events, &e)
	}
	return events, nil
}

// remarks name the transitions that their sets and causes do not make plain.
var remarks = map[report.TransitionKind]string{
	report.KindOutage:    " (a total outage has started)",
	report.KindOutageEnd: " (the total outage has ended)",
	report.KindUndrain:   " (the drain has ended)",
	report.KindPromotion: " (a promotion)",
}

// isWarning reports whether a group has left or failed.
func (o *occurrence) isWarning() bool {
	hasLeft := func(group string) bool { return !slices.Contains(o.After, group) }
	return slices.ContainsFunc(o.Before, hasLeft) || o.Kind == report.KindOutage || o.Kind == report.KindFailure
}

// addTo makes the change the Event's latest occurrence.
func (o *occurrence) addTo(e *event, now time.Time) {
	if !o.hasSameStates(e) {
		e.Count = 0
	}
	e.Metadata.Annotations = map[string]string{
		writtenAnnotation: now.Format(time.RFC3339Nano),
		statesAnnotation:  o.statesHash(),
	}
	e.InvolvedObject = reference{
		APIVersion: "kuadrant.io/v1alpha1",
		Kind:       "DNSRecord",
		Namespace:  o.record.Namespace,
		Name:       o.record.Name,
		UID:        o.uid,
	}
	e.Source.Component = "activegroups"
	e.Reason = eventReason
	e.Type = "Normal"
	if o.isWarning() {
		e.Type = "Warning"
	}
	e.Message = wording.Escape(fmt.Sprintf("%v -> %v: %.*s%s", o.Before, o.After, maxMessage, o.Why, remarks[o.Kind]))
	e.LastTimestamp = o.Time.UTC().Format(time.RFC3339)
	e.Count++
	if e.Count == 1 {
		e.FirstTimestamp = e.LastTimestamp
	}
}
