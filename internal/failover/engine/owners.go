package engine

import "example.com/coredns-activegroups/internal/failover/result"

// watchOwnersWhereNeeded starts to watch the authoritative records of each peer that has a record from
// a namespace which is not known to own its host. The namespace may exist in that peer alone, and then
// only its operator can show that it publishes the record. Most fleets never need this watch.
func (s *State) watchOwnersWhereNeeded() {
	for _, c := range s.clusters {
		if c.origin == result.Local || c.watchesOwners || !s.model.HasForeignRecords(c.name) {
			continue
		}
		c.watchesOwners = true
		s.out.WatchOwners = append(s.out.WatchOwners, c.name)
	}
}

// awaitsOwners reports whether the watch on a peer's authoritative records has started, and has yet to say anything.
func (c *watchedCluster) awaitsOwners() bool {
	return c.watchesOwners && !c.ownersHealth.Synced && !c.ownersHealth.Failing()
}
