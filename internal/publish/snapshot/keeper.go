// Package snapshot keeps the last known state in a file, for a start without the API.
//
// It sits between the watches and those who read them. While a watch fails
// before its first list, the objects from the file stand in for that list. So
// the decision and the zones get stored objects in the same way as any others.
package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/failover/engine"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/logging"
)

// MaxAge is how long after it was last confirmed that state is still used.
const MaxAge = 24 * time.Hour

var log = logging.New("activegroups")

// Place says which file a Keeper has. Server blocks and reloads with the same place share one Keeper.
type Place struct {
	Directory    string
	LocalCluster string
}

func (p Place) path() string {
	return filepath.Join(p.Directory, url.PathEscape(p.LocalCluster)+".state.zip")
}

// Keeper offers what one file held at start, and keeps that file current.
type Keeper struct {
	place Place

	mu sync.Mutex
	// stored and decisions are from the file. They are dropped once no watch can need them.
	stored    map[watchID]*storedWatch
	decisions engine.Stored
	// watches and results are those that are running, oldest first.
	watches []anyWatch
	results []*result.Feed
	// confirmed is when the local cluster last confirmed what the file has of it. It is zero without a file.
	confirmed time.Time
}

// Open reads the file, and keeps it current until ctx ends. It does not fail: trouble with the file is a warning.
func Open(ctx context.Context, place Place) *Keeper {
	k := &Keeper{place: place}
	err := k.read(time.Now())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		log.Warningf("There is no stored state in %s yet, so this start needs the API", place.path())
	case err != nil:
		log.Warningf("The stored state in %s is not used: %v", place.path(), err)
	}
	go (&saver{keeper: k}).run(ctx)
	return k
}

// Follow stores the decisions in results too, until ctx ends.
func (k *Keeper) Follow(ctx context.Context, results *result.Feed) {
	keepListed(ctx, &k.mu, &k.results, results)
}

// keepListed adds item to a list that mu guards, and removes it when ctx ends.
func keepListed[T comparable](ctx context.Context, mu *sync.Mutex, list *[]T, item T) {
	mu.Lock()
	defer mu.Unlock()
	*list = append(*list, item)
	context.AfterFunc(ctx, func() {
		mu.Lock()
		defer mu.Unlock()
		*list = slices.DeleteFunc(*list, func(other T) bool { return other == item })
	})
}

// Decisions returns what had been decided when the file was written. It is empty once this process has written the file.
func (k *Keeper) Decisions() engine.Stored {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.decisions
}

func (k *Keeper) storedFor(id watchID) *storedWatch {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.stored[id]
}

// running returns the watches, and the results that are ready.
func (k *Keeper) running() (watches []anyWatch, ready []*result.Result) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, results := range k.results {
		if latest := results.Latest(); latest.Ready {
			ready = append(ready, latest)
		}
	}
	return slices.Clone(k.watches), ready
}

// dropUnneeded frees what was read at start, except for the objects that are standing in. A reload may ask for those again.
func (k *Keeper) dropUnneeded(marks map[watchID]mark) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.decisions = engine.Stored{}
	for id := range k.stored {
		if !marks[id].standsIn {
			delete(k.stored, id)
		}
	}
}

func (k *Keeper) setConfirmed(confirmed time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.confirmed = confirmed
}

// Age returns how long ago the local cluster last confirmed what the file has of it, if there is a file.
func (k *Keeper) Age() (age time.Duration, known bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return max(time.Since(k.confirmed), 0), !k.confirmed.IsZero()
}

// InUse says for each watched cluster whether stored objects are standing in for any of its own.
func (k *Keeper) InUse() map[string]bool {
	watches, _ := k.running()
	inUse := map[string]bool{}
	for _, w := range watches {
		cluster := w.identity().Cluster
		inUse[cluster] = inUse[cluster] || w.mark().standsIn
	}
	return inUse
}
