package kube

import (
	"context"
	"encoding/json"
	"net/http"
)

// Get reads the object at a URL path into a T.
func Get[T any](ctx context.Context, api API, path string) (T, error) {
	var object T
	body, err := api.Do(ctx, Request{Path: path})
	if err != nil {
		return object, err
	}
	err = json.Unmarshal(body, &object)
	return object, err
}

// Patch applies a JSON merge patch to the object at a URL path.
func Patch[T any](ctx context.Context, api API, path string, patch T) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = api.Do(ctx, Request{Method: http.MethodPatch, Path: path, Body: body})
	return err
}

// annotationPatch is the merge patch that sets annotations, and removes those that are nil.
type annotationPatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
}

// EditAnnotation reads an annotation of the object at a URL path, and writes what
// edit makes of it. An empty text removes the annotation. If the object changes
// between the read and the write, the server refuses with 409 Conflict.
func EditAnnotation(ctx context.Context, api API, path, name string, edit func(old string) string) error {
	current, err := Get[Header](ctx, api, path)
	if err != nil {
		return err
	}
	var patch annotationPatch
	patch.Metadata.ResourceVersion = current.Metadata.ResourceVersion
	patch.Metadata.Annotations = map[string]*string{name: nil}
	if text := edit(current.Metadata.Annotations[name]); text != "" {
		patch.Metadata.Annotations[name] = &text
	}
	return Patch(ctx, api, path, patch)
}

// Ping makes a request that every account may make, and nobody without an account.
func Ping(ctx context.Context, api API) error {
	_, err := api.Do(ctx, Request{Path: "/api"})
	return err
}
