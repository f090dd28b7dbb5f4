package object

import "cmp"

// checkSize rejects endpoints that are too many or too large for one record. It parses none of them.
func checkSize(endpoints []Endpoint) error {
	var targets, ownershipStrings, size int
	for _, e := range endpoints {
		targets += len(e.Targets)
		size += len(e.Name) + len(e.Type) + len(e.Routing.SetID) + len(e.Routing.Weight) + len(e.Routing.Geo)
		size += totalLength(e.Targets)
		ownershipStrings += countOwnershipStrings(e)
	}
	return cmp.Or(
		checkCount("endpoints", len(endpoints), MaxEndpoints),
		checkCount("ownership strings", ownershipStrings, MaxOwnershipStrings),
		checkCount("targets", targets, MaxRecordTargets),
		checkCount("bytes of endpoints", size, MaxRecordBytes),
	)
}

func totalLength(texts []string) int {
	length := 0
	for _, text := range texts {
		length += len(text)
	}
	return length
}

// remainsOf returns what is kept of a refused endpoint: enough to report it, and to know its addresses.
func remainsOf(e Endpoint) Endpoint {
	e.Name = keptName(e.Name)
	e.Type = keptName(e.Type)
	e.Routing = Routing{SetID: keptName(e.Routing.SetID), Weight: keptName(e.Routing.Weight), Geo: keptName(e.Routing.Geo)}
	switch {
	case e.LeadsToAddress():
		targets := make([]string, len(e.Targets))
		for i, target := range e.Targets {
			targets[i] = keptName(target)
		}
		e.Targets = targets
	case len(e.Targets) > MaxTargets || totalLength(e.Targets) > MaxAnswerBytes:
		e.Targets = nil
	}
	return e
}
