package fleet

import (
	"context"
	"fmt"
	"slices"

	"example.com/coredns-activegroups/internal/object"
)

// UnwrittenVoters names the voters that a latch written now would not reach.
func (f *Fleet) UnwrittenVoters() []string {
	var voters, reached []string
	for _, c := range f.Reachable() {
		if c.Ballot != nil {
			voters, reached = append(voters, c.Ballot.Known...), append(reached, c.Ballot.Cluster)
		}
	}
	if len(voters) == 0 {
		// No ballot says who votes, so any cluster may.
		voters, reached = slices.Concat(f.Names(), f.LeftOut), (&Fleet{Clusters: f.Reachable()}).Names()
	}
	return without(sortedSet(voters), reached)
}

// latchInBallots returns the best latch of a canonical scope that any ballot has, in force or voted for. It may be nil.
func (f *Fleet) latchInBallots(scope string) (best *object.LatchSpec) {
	id := object.ScopeID(scope)
	for _, c := range f.Reachable() {
		if c.Ballot != nil {
			best = object.WinningLatch(best, c.Ballot.Latches[id], c.Ballot.Votes[id].Latch)
		}
	}
	return best
}

// RemoveVoters takes some voters out of the ballots of the clusters that were read, unless
// keep is set. It returns those of the clusters that listed one. Nothing else ever removes a voter.
func (f *Fleet) RemoveVoters(ctx context.Context, names []string, keep bool) (listedIn []string, err error) {
	for _, c := range f.Reachable() {
		if c.Ballot == nil || !overlap(c.Ballot.Known, names) {
			continue
		}
		listedIn = append(listedIn, c.Name)
		if keep {
			continue
		}
		err := retryConflicts(func() error {
			ballot, err := object.ReadBallot(ctx, c.API, f.ServerNamespace, nil)
			if err != nil || ballot == nil {
				return err
			}
			ballot.Known, ballot.Counted = without(ballot.Known, names), without(ballot.Counted, names)
			return object.WriteBallot(ctx, c.API, f.ServerNamespace, ballot)
		})
		if err != nil {
			return listedIn, fmt.Errorf("the peer is still a voter in %s, so run this again: %w", c.Name, err)
		}
	}
	return listedIn, nil
}
