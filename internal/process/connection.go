package process

import (
	"context"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// connection is a shared client, whose watches are shared too.
type connection struct {
	*kube.Client
	parts *Parts
}

// feedKey tells apart the watches that can share a feed.
type feedKey struct {
	client *kube.Client
	object.WatchID
}

func (p *Parts) connectToAPI(ctx context.Context, credentials kube.Credentials) object.Connection {
	client := p.clients.Acquire(ctx, credentials, func(ctx context.Context) *kube.Client {
		return kube.NewClient(ctx, credentials, p.Room)
	})
	return connection{Client: client, parts: p}
}

func (c connection) Watch(ctx context.Context, watch object.AnyWatch) {
	subscribe := c.parts.feeds.Acquire(ctx, feedKey{c.Client, watch.ID()}, func(ctx context.Context) object.Subscribe {
		return watch.NewFeed(ctx, c.Client)
	})
	subscribe(ctx, watch)
}
