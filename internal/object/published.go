package object

// PublishedSources rebuilds each owner's source record from the owner's share of an
// authoritative record. It has nil for an owner whose share is no valid source record.
func PublishedSources(owners []Owner, authoritative *Record) []*Record {
	records := make([]*Record, len(owners))
	for i, share := range sharesOf(owners, authoritative) {
		record := &Record{
			RootHost:  authoritative.RootHost,
			Group:     keptName(owners[i].Group),
			OwnerID:   keptName(owners[i].ID),
			Delegated: true,
			Accepted:  true,
		}
		SetEndpoints(record, share.endpoints)
		if record.Group != "" && len(record.Addresses) > 0 && sourceRefusal(record) == "" {
			records[i] = record
		}
	}
	return records
}

// share is the endpoints of an authoritative record, with only one owner's targets.
type share struct {
	endpoints []Endpoint
	// lastIndex is the index, in the authoritative record, of the last of endpoints.
	lastIndex int
}

// sharesOf returns each owner's share. Owners may have targets in common, so the shares can add
// up to far more than the record. It returns none if they are past the limit on one record's targets.
func sharesOf(owners []Owner, authoritative *Record) []share {
	if len(owners) == 0 {
		return nil
	}
	shares := make([]share, len(owners))
	sharesWith := map[string][]*share{}
	for i, owner := range owners {
		for _, target := range owner.Targets {
			sharesWith[target] = append(sharesWith[target], &shares[i])
		}
	}
	targets := 0
	for index, endpoint := range authoritative.Endpoints.Unpack() {
		if !endpoint.LeadsToAddress() {
			continue
		}
		for _, target := range endpoint.Targets {
			targets += len(sharesWith[target])
			if targets > MaxRecordTargets {
				return nil
			}
			for _, s := range sharesWith[target] {
				s.add(index, endpoint, target)
			}
		}
	}
	return shares
}

// add adds one target of the endpoint that has this index in the authoritative record.
func (s *share) add(index int, endpoint Endpoint, target string) {
	if len(s.endpoints) == 0 || s.lastIndex != index {
		endpoint.Targets = nil
		s.endpoints = append(s.endpoints, endpoint)
		s.lastIndex = index
	}
	last := &s.endpoints[len(s.endpoints)-1]
	last.Targets = append(last.Targets, target)
}
