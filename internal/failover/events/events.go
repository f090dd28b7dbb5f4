// Package events reports changes of an active set as Kubernetes Events, once
// however many replicas see them.
//
// Each record has one Event for each set that it has changed to, whose count says
// how often. Replicas need no leader: they agree on the Event's name, and the API
// server lets only one of them write each version.
package events

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/client-go/util/flowcontrol"

	"example.com/coredns-activegroups/internal/kube"
)

const (
	// Reason is the Events' reason.
	Reason = "ActiveGroupsChanged"

	// rate is in changes per second. backlog holds a failover of 10,000 hosts.
	rate    = 20
	backlog = 1 << 14
	// replicaLag is how much later than another a replica may see the same change.
	replicaLag        = 30 * time.Second
	writtenAnnotation = "activegroups/written"
	maxMessage        = 1000
)

// Change is one change of a record's active set.
type Change struct {
	Record        kube.Key
	UID           string
	Before, After []string
	Why           string
	// Warning is set when a group has left.
	Warning bool
	Seen    time.Time
}

// Recorder writes Events in the background.
type Recorder struct{ changes chan *Change }

// NewRecorder returns a recorder that runs until ctx ends. done is told the result of each change.
func NewRecorder(ctx context.Context, api kube.API, done func(error)) *Recorder {
	r := &Recorder{changes: make(chan *Change, backlog)}
	go func() {
		for limit := flowcontrol.NewTokenBucketRateLimiter(rate, rate); limit.Wait(ctx) == nil; {
			select {
			case <-ctx.Done():
			case change := <-r.changes:
				if err := record(ctx, api, change); ctx.Err() == nil {
					done(err)
				}
			}
		}
	}()
	return r
}

// Record never blocks. Like all Events these are best-effort: past the backlog they are dropped.
func (r *Recorder) Record(change *Change) {
	select {
	case r.changes <- change:
	default:
	}
}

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

// written is finer than lastTimestamp, and zero for an Event that does not exist.
func (e *event) written() time.Time {
	at, _ := time.Parse(time.RFC3339Nano, e.Metadata.Annotations[writtenAnnotation])
	return at
}

func (c *Change) collection() string { return "/api/v1/namespaces/" + c.Record.Namespace + "/events" }

func (c *Change) get(ctx context.Context, api kube.API, set []string) (*event, error) {
	e := new(event)
	sum := sha256.Sum256([]byte(c.UID + " " + strings.Join(set, ",")))
	e.Metadata.Name = fmt.Sprintf("%s.%x", strings.TrimRight(fmt.Sprintf("%.200s", c.Record.Name), ".-"), sum[:8])
	body, err := api.Do(ctx, kube.Request{Path: c.collection() + "/" + e.Metadata.Name})
	if kube.HasCode(err, http.StatusNotFound) {
		return e, nil
	} else if err != nil {
		return nil, err
	}
	return e, json.Unmarshal(body, e)
}

func record(ctx context.Context, api kube.API, c *Change) error {
	left, err := c.get(ctx, api, c.Before)
	if err != nil {
		return err
	}
	e, err := c.get(ctx, api, c.After)
	if err != nil {
		return err
	}
	// Another replica has reported it if it wrote after we saw the change, or just
	// before that and the record has not been in the old set since.
	if at := e.written(); !at.Before(c.Seen) || at.After(left.written()) && c.Seen.Sub(at) < replicaLag {
		return nil
	}

	request := kube.Request{Method: http.MethodPatch, Path: c.collection() + "/" + e.Metadata.Name}
	if e.Count == 0 {
		request = kube.Request{Method: http.MethodPost, Path: c.collection()}
	}
	c.fill(e, time.Now().UTC())
	if request.Body, err = json.Marshal(e); err != nil {
		return err
	}
	if _, err = api.Do(ctx, request); kube.HasCode(err, http.StatusConflict) {
		return nil
	}
	return err
}

func (c *Change) fill(e *event, now time.Time) {
	e.Metadata.Annotations = map[string]string{writtenAnnotation: now.Format(time.RFC3339Nano)}
	e.InvolvedObject = reference{"kuadrant.io/v1alpha1", "DNSRecord", c.Record.Namespace, c.Record.Name, c.UID}
	e.Source.Component, e.Reason, e.Type = "activegroups", Reason, "Normal"
	if c.Warning {
		e.Type = "Warning"
	}
	e.Message = fmt.Sprintf("%v -> %v: %.*s", c.Before, c.After, maxMessage, c.Why)
	e.LastTimestamp = c.Seen.UTC().Format(time.RFC3339)
	if e.Count++; e.Count == 1 {
		e.FirstTimestamp = e.LastTimestamp
	}
}
