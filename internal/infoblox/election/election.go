// Package election picks one writer among all replicas of all clusters. A Lease
// in each cluster picks a replica, and a fixed order picks among the holders.
//
// client-go's own election would link its whole clientset into the server, and
// cannot read other clusters' Leases.
package election

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/internal/infoblox/proposal"
	"example.com/coredns-activegroups/internal/kube"
)

const (
	interval       = time.Second
	requestTimeout = 2 * time.Second
	leaseDuration  = 10 * time.Second
	// tenure is how long a renewal lets us write. It ends well before another may take over.
	tenure = 6 * time.Second
)

// Cluster is a cluster that is in sight.
type Cluster struct {
	Name string
	API  kube.API
}

// Config is what an election needs.
type Config struct {
	Lease kube.Key
	Local Cluster
	// Peers returns the peers that are in sight now.
	Peers func() []Cluster
	// Order has the clusters that come first. The others follow by name.
	Order []string
}

// Role is what this replica does, and why.
type Role struct {
	Writes bool
	Why    string
	// Broken is set when a Lease cannot be used, so that perhaps nobody writes.
	Broken bool
}

// Election is one replica's part in the election.
type Election struct {
	config   Config
	identity string
	role     atomic.Pointer[Role]

	sightings map[string]*sighting
	// claimed is set while the Lease has our claim.
	claimed bool
}

// New returns an election that has not started.
func New(config Config) *Election {
	host, _ := os.Hostname() // the random part is what keeps replicas apart
	e := &Election{config: config, identity: host + "_" + rand.Text()[:8], sightings: map[string]*sighting{}}
	e.role.Store(&Role{Why: "the election has not been held yet"})
	return e
}

// Identity returns the name under which this replica holds the Lease.
func (e *Election) Identity() string { return e.identity }

// Role returns the present role.
func (e *Election) Role() Role { return *e.role.Load() }

// Run takes part until ctx ends. It tells changed of each new role, and runs
// write for each term as the writer, with a context that ends with the term.
func (e *Election) Run(ctx context.Context, changed func(Role), write func(context.Context)) {
	var current *term
	for ticks := time.Tick(interval); ctx.Err() == nil; {
		started := time.Now()
		role := e.round(ctx, current.end)
		if ctx.Err() != nil {
			break
		}
		if old := e.role.Swap(&role); *old != role {
			changed(role)
		}
		if !role.Writes {
			current.end()
		} else if until := started.Add(tenure); !current.extend(until) {
			current = startTerm(ctx, until, write)
		}
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
	current.end()
	e.release(context.WithoutCancel(ctx))
}

// round calls stopWriting before it withdraws a claim.
func (e *Election) round(ctx context.Context, stopWriting func()) Role {
	local, wasClaimed := e.config.Local, e.claimed
	e.claimed = false
	lease, err := getLease(ctx, local.API, e.config.Lease)
	if err != nil {
		return Role{Why: fmt.Sprintf("cannot read the Lease %s: %v", e.config.Lease, err), Broken: true}
	}
	own := e.sighting(local.Name)
	if own.update(lease); lease.Spec.Holder != e.identity && own.held() {
		return Role{Why: fmt.Sprintf("replica %.100q holds this cluster's Lease", lease.Spec.Holder)}
	}

	role, claims := e.amongClusters(ctx)
	if !role.Writes {
		stopWriting()
	}
	switch err := writeLease(ctx, local.API, e.config.Lease, lease, e.identity, claims); {
	case kube.HasCode(err, http.StatusConflict):
		return Role{Why: "another replica has taken this cluster's Lease"}
	case err != nil:
		return Role{Why: fmt.Sprintf("cannot write the Lease %s: %v", e.config.Lease, err), Broken: true}
	}
	// Peers are read after our claim is out, so two clusters that start together cannot miss each other.
	if e.claimed = claims; role.Writes && (!wasClaimed || lease.Spec.Holder != e.identity) {
		return Role{Why: "it is about to write"}
	}
	return role
}

// amongClusters returns the role of this cluster's holder, and whether it should claim to write.
func (e *Election) amongClusters(ctx context.Context) (role Role, claims bool) {
	peers := e.config.Peers()
	slices.SortFunc(peers, func(a, b Cluster) int { return e.compare(a.Name, b.Name) })
	leases, errs := make([]proposal.Lease, len(peers)), make([]error, len(peers))
	var wg sync.WaitGroup
	for i, peer := range peers {
		wg.Go(func() { leases[i], errs[i] = getLease(ctx, peer.API, e.config.Lease) })
	}
	wg.Wait()
	for i, peer := range peers {
		// A cluster without the Lease, or the role that comes with it, takes no part.
		if errs[i] == nil || kube.HasCode(errs[i], http.StatusNotFound) || kube.HasCode(errs[i], http.StatusForbidden) {
			e.sighting(peer.Name).update(leases[i])
			errs[i] = nil
		}
	}

	for i, peer := range peers {
		seen := e.sighting(peer.Name)
		switch earlier := e.compare(peer.Name, e.config.Local.Name) < 0; {
		case earlier && errs[i] != nil:
			return Role{Why: fmt.Sprintf("cluster %s comes first, and its Lease cannot be read: %v", peer.Name, errs[i]), Broken: true}, false
		case earlier && seen.held():
			return Role{Why: fmt.Sprintf("cluster %s comes first", peer.Name)}, false
		case seen.held() && seen.lease.Claims():
			return Role{Why: fmt.Sprintf("cluster %s has yet to hand over", peer.Name)}, true
		}
	}
	return Role{Writes: true, Why: "it holds the Lease in the first cluster in sight"}, true
}

func (e *Election) compare(a, b string) int {
	place := func(name string) int {
		if i := slices.Index(e.config.Order, name); i >= 0 {
			return i
		}
		return len(e.config.Order)
	}
	return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a, b))
}

func (e *Election) sighting(cluster string) *sighting {
	if e.sightings[cluster] == nil {
		e.sightings[cluster] = new(sighting)
	}
	return e.sightings[cluster]
}

// release spares the next holder the wait.
func (e *Election) release(ctx context.Context) {
	if lease, err := getLease(ctx, e.config.Local.API, e.config.Lease); err == nil && lease.Spec.Holder == e.identity {
		_ = writeLease(ctx, e.config.Local.API, e.config.Lease, lease, "", false) // it then expires
	}
}
