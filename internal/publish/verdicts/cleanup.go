package verdicts

import (
	"context"
	"net/http"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

const (
	// abandonedAfter is how long a Lease must stay unrenewed before another server deletes it.
	abandonedAfter  = 15 * time.Minute
	cleanupInterval = time.Minute
)

// deleteAbandonedLeases removes the Leases of pods that are gone, until ctx ends.
// A server that was only stalled makes its Lease again at its next renewal.
func deleteAbandonedLeases(ctx context.Context, local object.Connection, namespace string) {
	var mu sync.Mutex
	lastChange := map[kube.Key]time.Time{}
	object.Leases.Watch(ctx, local, object.VerdictsIn(namespace), func(update kube.Update[*object.Verdicts]) {
		mu.Lock()
		defer mu.Unlock()
		for _, change := range update.Changes {
			if change.Object == nil {
				delete(lastChange, change.Key)
			} else {
				lastChange[change.Key] = time.Now()
			}
		}
	})
	abandoned := func() (keys []kube.Key) {
		mu.Lock()
		defer mu.Unlock()
		for key, changed := range lastChange {
			if time.Since(changed) > abandonedAfter {
				keys = append(keys, key)
				// If the deletion fails, the next try is as far off again.
				lastChange[key] = time.Now()
			}
		}
		return keys
	}

	for sleep(ctx, cleanupInterval) {
		for _, key := range abandoned() {
			// A Lease that is left over has expired, and does no harm.
			_, _ = local.Do(ctx, kube.Request{Method: http.MethodDelete, Path: object.Leases.Path(key)})
		}
	}
}

// sleep waits for d, and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
