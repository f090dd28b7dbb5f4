package snapshot

import (
	"context"
	"sync"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// anyWatch is a watch, whatever its kind of object.
type anyWatch interface {
	identity() watchID
	mark() mark
	// pieces returns the objects as they are now. Only the saver may call it.
	pieces(maker *pieceMaker, decided *summary) ([]piece, error)
}

// mark is how a watch stands. While it stays the same, so does all that is stored of the watch.
type mark struct {
	watch anyWatch
	// changes counts the updates that changed an object.
	changes uint64
	// complete is set if the watch has a whole list, its own or a stored one.
	complete bool
	standsIn bool
	// undecided is set while the file has objects that the watch may yet need.
	undecided bool
	// confirmed is when the cluster last confirmed the objects. It is zero while it still does.
	confirmed time.Time
}

// watch passes one watch's updates on to one subscriber, and knows the objects that it has passed on.
type watch[T kube.Object[T]] struct {
	id        watchID
	kind      *object.Kind[T]
	amend     amendFunc[T]
	selection kube.Selection
	deliver   func(kube.Update[T])
	// written has the pieces of the last write, by their first keys. It belongs to the saver.
	written map[kube.Key]pieceOf[T]

	mu      sync.Mutex
	live    objectSet[T]
	health  kube.Health
	changes uint64
	// stored is nil if the file has nothing usable for the watch, and once the watch has synced.
	stored *storedWatch
	// firstFailure is the health that made us turn to stored.
	firstFailure kube.Health
	// standIns is nil unless stored objects are standing in. It never changes.
	standIns map[kube.Key]T
}

// amendFunc returns what to store in place of an object.
type amendFunc[T any] func(cluster string, object T, decided *summary) T

// track puts the keeper between a watch and its subscriber. amend may be nil.
func track[T kube.Object[T]](ctx context.Context, c connection, asked *object.Watch[T], amend amendFunc[T]) {
	w := &watch[T]{
		id:        watchID{Cluster: c.cluster, WatchID: asked.ID()},
		kind:      asked.Kind,
		amend:     amend,
		selection: asked.Selection,
		deliver:   asked.Deliver,
		live:      newObjectSet(asked.Kind.KeyIn),
	}
	w.stored = c.keeper.storedFor(w.id)
	keepListed(ctx, &c.keeper.mu, &c.keeper.watches, anyWatch(w))
	asked.Deliver = w.take
}

// take runs under the feed's lock, so it leaves all reading and writing to other goroutines.
func (w *watch[T]) take(update kube.Update[T]) {
	w.mu.Lock()
	defer w.mu.Unlock()

	w.apply(update)
	switch {
	case update.Health.Synced:
		update.Changes = w.withStandInsDeleted(update.Changes)
		w.stored = nil
		w.standIns = nil
	case w.standIns != nil:
		update.Health = w.healthOfStandIns()
	case w.stored != nil && w.firstFailure.Failing():
		update.Health.Restoring = true
	case w.stored != nil && update.Health.Failing():
		w.firstFailure = update.Health
		update.Health.Restoring = true
		go w.standIn(w.stored)
	}
	w.deliver(update)
}

func (w *watch[T]) apply(update kube.Update[T]) {
	var deleted T
	for _, change := range update.Changes {
		if change.Object == deleted {
			w.live.delete(change.Key)
		} else {
			w.live.set(change.Key, change.Object)
		}
	}
	if len(update.Changes) > 0 {
		w.changes++
	}
	w.health = update.Health
}

// withStandInsDeleted adds a deletion for each stored object that the cluster turns out not to have.
func (w *watch[T]) withStandInsDeleted(changes []kube.Change[T]) []kube.Change[T] {
	var deletions []kube.Change[T]
	for key := range w.standIns {
		if !w.live.has(key) {
			deletions = append(deletions, kube.Change[T]{Key: key})
		}
	}
	if len(deletions) == 0 {
		return changes
	}
	// Other subscribers share changes, so nothing may be appended to it.
	return append(deletions, changes...)
}

// standIn delivers the stored objects, unless the watch has synced while they were being read.
func (w *watch[T]) standIn(stored *storedWatch) {
	objects, err := load(stored, w.kind, w.selection)

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil || w.health.Synced {
		w.stored = nil
		// The subscriber is waiting for Restoring to end.
		w.deliver(kube.Update[T]{Health: w.health})
		return
	}
	w.standIns = objects
	changes := make([]kube.Change[T], 0, len(objects))
	for key, object := range objects {
		// A watch on several namespaces may have listed some of them.
		if !w.live.has(key) {
			changes = append(changes, kube.Change[T]{Key: key, Object: object})
		}
	}
	w.deliver(kube.Update[T]{Changes: changes, Health: w.healthOfStandIns()})
}

// healthOfStandIns is failing even while a list is under way, because nothing has confirmed the objects yet.
func (w *watch[T]) healthOfStandIns() kube.Health {
	health := w.firstFailure
	if w.health.Failing() {
		health.Reason = w.health.Reason
	}
	health.Unavailable = w.health.Unavailable
	health.Synced = true
	health.Stored = true
	return health
}

func (w *watch[T]) identity() watchID { return w.id }

func (w *watch[T]) mark() mark {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.health.Synced:
		return mark{watch: w, complete: true, changes: w.changes, confirmed: w.health.FailingSince}
	case w.standIns != nil:
		return mark{watch: w, complete: true, standsIn: true, confirmed: w.stored.confirmed}
	}
	return mark{watch: w, undecided: w.stored != nil}
}

// objects returns a set that does not change. The watch is hardly held up for it.
func (w *watch[T]) objects() objectSet[T] {
	w.mu.Lock()
	live, standIns := w.live.clone(), w.standIns
	w.mu.Unlock()
	if standIns == nil {
		return live
	}
	objects := newObjectSet(w.kind.KeyIn)
	for key, object := range standIns {
		objects.set(key, object)
	}
	return objects
}
