package objecttest

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/internal/kube"
)

// Objects is a kube.API that keeps objects by path. As an API server does, it refuses to
// create one twice, or to replace one that has changed since it was read. Its zero value is empty.
type Objects struct {
	// BeforeWrite, if set, is called with each write. An error refuses the write.
	BeforeWrite func(kube.Request) error

	mu               sync.Mutex
	objects          map[string]storedObject
	requests, writes int
	version          int
}

type storedObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     json.RawMessage   `json:"spec,omitempty"`
	Status   json.RawMessage   `json:"status,omitempty"`
}

// Set stores an object's JSON, as another client would.
func (o *Objects) Set(path string, body []byte) error {
	var object storedObject
	if err := json.Unmarshal(body, &object); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.store(path, object)
	return nil
}

func (o *Objects) store(path string, object storedObject) {
	if o.objects == nil {
		o.objects = map[string]storedObject{}
	}
	o.version++
	object.Metadata.ResourceVersion = strconv.Itoa(o.version)
	o.objects[path] = object
}

// Get returns an object's JSON. It does not count as a request.
func (o *Objects) Get(path string) ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	object, exists := o.objects[path]
	if !exists {
		return nil, &kube.StatusError{Code: http.StatusNotFound}
	}
	return json.Marshal(object)
}

// Counts returns how many requests have come, and how many of them were writes that took effect.
func (o *Objects) Counts() (requests, writes int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.requests, o.writes
}

// Do implements kube.API, for GET, POST and PUT.
func (o *Objects) Do(_ context.Context, request kube.Request) ([]byte, error) {
	o.mu.Lock()
	o.requests++
	o.mu.Unlock()
	if request.Method == "" {
		return o.Get(strings.TrimSuffix(request.Path, "/status"))
	}
	if o.BeforeWrite != nil {
		if err := o.BeforeWrite(request); err != nil {
			return nil, err
		}
	}
	return nil, o.write(request)
}

func (o *Objects) write(request kube.Request) error {
	var object storedObject
	if err := json.Unmarshal(request.Body, &object); err != nil {
		return err
	}
	path := strings.TrimSuffix(request.Path, "/status")
	if request.Method == http.MethodPost {
		path += "/" + object.Metadata.Name
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	if object.Metadata.ResourceVersion != o.objects[path].Metadata.ResourceVersion {
		return &kube.StatusError{Code: http.StatusConflict}
	}
	o.writes++
	o.store(path, object)
	return nil
}
