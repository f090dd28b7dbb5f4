package zone

import (
	"slices"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// host is what makes up one root host.
type host struct {
	name string
	// isNameServers marks the host that stands for the Corefile's name servers.
	isNameServers bool
	// records are sorted by key for each build. In between, a change only appends to them.
	records []*object.Record
	// lostRecords counts those among records that have gone.
	lostRecords int
	steering    *steering.Host
	// lastResortCheck is the zero value unless the last resort is a name in this zone.
	lastResortCheck lastResortCheck
	hostSet         *hostSet
	// claimed has the names that the host defines, sorted.
	claimed []nameID
}

// replace puts a record in the place of one that is served alike. It may not find that one while records are unsorted.
func (h *host) replace(old, record *object.Record) (found bool) {
	i, found := slices.BinarySearchFunc(h.records, old, compareKeys)
	if !found || h.records[i] != old {
		return false
	}
	h.records[i] = record
	return true
}

func compareKeys(a, b *object.Record) int { return a.Key.Compare(b.Key) }

// noteLostRecord keeps old records from piling up while nothing is built, as before the first decision.
func (h *host) noteLostRecord(current map[kube.Key]*object.Record) {
	h.lostRecords++
	if 2*h.lostRecords > len(h.records) {
		h.sortRecords(current)
	}
}

// sortRecords also drops the records that are not current.
func (h *host) sortRecords(current map[kube.Key]*object.Record) {
	if h.isNameServers {
		return
	}
	h.records = slices.DeleteFunc(h.records, func(record *object.Record) bool { return current[record.Key] != record })
	slices.SortFunc(h.records, compareKeys)
	h.records = slices.Compact(h.records)
	h.lostRecords = 0
}

// servedRecords returns the first records by key, so that every replica refuses the same ones.
func (h *host) servedRecords() []*object.Record {
	served, _ := h.recordsWithinLimit()
	return served
}

// recordsWithinLimit also returns the first record that is past the limit, or nil. A record that is refused
// whole takes no place, or a namespace that may not have the host could push out the records of one that may.
func (h *host) recordsWithinLimit() (served []*object.Record, firstPast *object.Record) {
	if len(h.records) <= object.MaxHostRecords {
		return h.records, nil
	}
	for _, record := range h.records {
		if record.Refusals.Endpoints != "" {
			continue
		}
		if len(served) == object.MaxHostRecords {
			return served, record
		}
		served = append(served, record)
	}
	return served, nil
}

func (h *host) isEmpty() bool { return len(h.records) == 0 && h.steering == nil }
