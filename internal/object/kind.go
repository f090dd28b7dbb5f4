// Package object has one file for each kind of object that is read from a cluster: its slim form, its admission,
// its quota and its stored form. A DNSRecord is large, so its endpoints and its stored form have files of their own.
//
// Admission is the one place that parses, bounds and refuses what a cluster says. It notes in the slim form
// what it refused, and later steps trust that form. Nothing changes a slim form, and every name in it is
// canonical: lower case, with a final dot.
package object

import (
	"context"
	"io"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/kube"
)

// Kind is one kind of object: where the API keeps it, how it is admitted, and how it is stored.
type Kind[T kube.Object[T]] struct {
	*kube.Resource[T]
	// Store writes an object as one line of the state file. It is nil for a kind that is not stored.
	Store func(out io.Writer, key kube.Key, object T) error
	// KeyIn returns the field in which an object has its key, which saves a copy. It may be nil.
	KeyIn func(T) *kube.Key
	// restore puts the notes back into a stored object that has just been admitted. It may be nil.
	restore func(object T, notes storedNotes)
}

// Watch calls deliver with all that is known now, and then with each change, until ctx ends. deliver must not block.
func (k *Kind[T]) Watch(ctx context.Context, from Connection, selection kube.Selection, deliver func(kube.Update[T])) {
	from.Watch(ctx, &Watch[T]{Kind: k, Selection: selection, Deliver: deliver})
}

// Watch is one subscriber's wish for some objects.
type Watch[T kube.Object[T]] struct {
	Kind      *Kind[T]
	Selection kube.Selection
	Deliver   func(kube.Update[T])
}

// AnyWatch is a *Watch of any kind, because a method of an interface cannot have a type parameter.
type AnyWatch interface {
	ID() WatchID
	// NewFeed starts a feed, and returns the function that subscribes a watch with the same ID to it.
	NewFeed(ctx context.Context, client *kube.Client) Subscribe
}

// Subscribe subscribes a watch to a feed until ctx ends.
type Subscribe func(ctx context.Context, watch AnyWatch)

// WatchID tells apart the watches on one cluster whose objects can differ. Its lists are joined with commas.
type WatchID struct {
	Kind       string `json:"kind"`
	Namespaces string `json:"namespaces,omitempty"`
	Labels     string `json:"labels,omitempty"`
	Zones      string `json:"zones,omitempty"`
}

// ID implements AnyWatch.
func (w *Watch[T]) ID() WatchID {
	return WatchID{
		Kind:       w.Kind.Plural,
		Namespaces: strings.Join(w.Selection.Namespaces, ","),
		Labels:     w.Selection.Labels,
		Zones:      strings.Join(w.Selection.Zones, ","),
	}
}

// NewFeed implements AnyWatch.
func (w *Watch[T]) NewFeed(ctx context.Context, client *kube.Client) Subscribe {
	feed := kube.NewFeed(ctx, client, w.Kind.Resource, w.Selection)
	return func(ctx context.Context, watch AnyWatch) { feed.Subscribe(ctx, watch.(*Watch[T]).Deliver) }
}

// Client makes single requests to one cluster.
type Client interface {
	kube.API
	// TokenClaims returns what the token in use says of itself.
	TokenClaims() kube.TokenClaims
}

// Connection is all that a name server uses of one cluster's API.
type Connection interface {
	Client
	// Watch is called by Kind.Watch.
	Watch(ctx context.Context, watch AnyWatch)
	// LimitBackoff keeps the wait after a failed watch below limit, until ctx ends.
	LimitBackoff(ctx context.Context, limit time.Duration)
	// SetKubeconfig supplies the credentials of a cluster that a Secret describes.
	SetKubeconfig(kubeconfig []byte)
}

// Connector returns a connection that lasts until ctx ends. It does not fail:
// while the credentials are bad, the watches' health says why.
type Connector func(ctx context.Context, credentials kube.Credentials) Connection

// An object is ordinary while its slim form takes no more than this. An authoritative
// record grows with each cluster that has the host, so it gets more for each owner.
const (
	ordinaryBytes         = 4 << 10
	ordinaryBytesPerOwner = 2 << 10
)

func ifOver(size, ordinary int) int {
	if size > ordinary {
		return size
	}
	return 0
}

func sizeOfTexts(texts []string) int {
	const header = 16
	size := 0
	for _, text := range texts {
		size += header + len(text)
	}
	return size
}
