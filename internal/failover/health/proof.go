package health

import "example.com/coredns-activegroups/internal/object"

// Proof says who has seen a failure at first hand. It matters only where a policy's `failover` is not Automatic.
type Proof uint8

// The proofs, weakest first.
const (
	// Unproven is also the proof of all that has not failed.
	Unproven Proof = iota
	ByMajority
	// ByHome is the word of the site's own cluster, from its name servers or its probe.
	ByHome
)

// FindsFailure reports whether one cluster's findings on a request and on its gateway say that the address is down.
func FindsFailure(request, gateway object.Finding) bool {
	return gateway.Opinion == object.CannotConnect || (request.Opinion > object.NoOpinion && request.Opinion < object.Reconnects)
}

func (t Testimony) proofOf(reading Reading) Proof {
	switch {
	case !reading.Level.IsDown():
		return Unproven
	case reading.Row.Source == FromProbe || FindsFailure(t.Home, object.Finding{}):
		return ByHome
	case t.MajorityFindsFailure:
		return ByMajority
	}
	return Unproven
}

// proof returns the strongest by which alone the site has too few addresses.
func (s *Site) proof(require object.Require, known int) Proof {
	for _, proof := range []Proof{ByHome, ByMajority} {
		if !meets(require, s.count(func(a Address) bool { return a.Level != Unknown && a.proof < proof }), known) {
			return proof
		}
	}
	return Unproven
}
