package steering

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

const (
	echo          = "echo.example.com."
	one, two, old = "192.0.2.1", "192.0.2.2", "192.0.2.9"
	six           = "2001:db8::1"
)

func endpoint(name, rrtype string, targets ...string) object.Endpoint {
	return object.Endpoint{Name: name, Type: rrtype, Targets: targets}
}

func ownership(id, group, targets string) object.Endpoint {
	text := "heritage=external-dns,external-dns/owner=" + id + ",external-dns/group=" + group + ",external-dns/targets=" + targets
	return endpoint("owner."+echo, "TXT", text)
}

func authoritative(endpoints ...object.Endpoint) []*object.Record {
	record := &object.Record{Authoritative: true}
	object.SetEndpoints(record, endpoints)
	return []*object.Record{record}
}

func hostWith(sources ...Source) *Host {
	return &Host{Name: echo, Active: []string{"a"}, Sources: sources}
}

func live(address string) Source {
	return Source{OwnerID: "x", Active: true, Healthy: true, Addresses: []Address{{Value: address}}}
}

func TestTheRankOfAListedAddress(t *testing.T) {
	for want, source := range map[Rank]Source{
		Live:            {Active: true, Healthy: true, Addresses: []Address{{Value: two}}},
		InUnhealthySite: {Active: true, Addresses: []Address{{Value: two}}},
		Down:            {Active: true, Healthy: true, Addresses: []Address{{Value: two, Down: true}}},
		Inactive:        {Healthy: true, Addresses: []Address{{Value: two}}},
	} {
		published := authoritative(ownership("unwatched", "a", two))
		assert.Equal(t, want, hostWith(live(one), source).Rank(published).Of(two, true), "a source beats the operator's copy")
		assert.Equal(t, Live, hostWith(source, live(two)).Rank(nil).Of(two, true), "the best owner counts")
	}
}

func TestTheRankOfAnUnlistedAddress(t *testing.T) {
	for name, tc := range map[string]struct {
		owner object.Endpoint
		want  Rank
	}{
		"its owner dropped it":            {ownership("x", "a", old), Down},
		"an unwatched, active owner":      {ownership("y", "a", old), Live},
		"an unwatched, ungrouped owner":   {ownership("y", "", old), Live},
		"an unwatched, inactive owner":    {ownership("y", "b", old), Inactive},
		"no owner, and all are watched":   {ownership("x", "a", one), Down},
		"no owner, and one is unwatched":  {ownership("y", "a", one), Live},
		"no ownership records whatsoever": {endpoint("owner."+echo, "TXT", "text"), Live},
	} {
		ranking := hostWith(live(one)).Rank(authoritative(endpoint(echo, "A", one, old), tc.owner))
		assert.Equal(t, tc.want, ranking.Of(old, true), name)
		var withheld []WithheldAddress
		if tc.want != Live {
			withheld = []WithheldAddress{{Value: old, Published: true}}
		}
		assert.Equal(t, withheld, ranking.Withheld(), name)
	}
}

func TestOnlyAnIPAddressInTheAuthoritativeRecordIsALeftover(t *testing.T) {
	ranking := hostWith(live(one)).Rank(authoritative(ownership("x", "a", one)))
	assert.Equal(t, Down, ranking.Of(old, true))
	assert.Equal(t, Live, ranking.Of(old, false))
	assert.Equal(t, Live, ranking.Of("lb.example.net.", true))
}

func TestWithNothingLiveEachFamilyKeepsItsBest(t *testing.T) {
	source := Source{Active: true, Addresses: []Address{{Value: one, Down: true}, {Value: six}}}
	assert.Empty(t, hostWith(source).Rank(nil).Withheld())
	source.Addresses = append(source.Addresses, Address{Value: two})
	assert.Equal(t, []WithheldAddress{{Value: one}}, hostWith(source).Rank(nil).Withheld())
}

func TestWhatIsNoAddressOfTheHostDisplacesNone(t *testing.T) {
	failed := hostWith(Source{OwnerID: "x", Active: true, Addresses: []Address{{Value: one, Down: true}}})
	for name, e := range map[string]object.Endpoint{
		"a gap in the chain": endpoint(echo, "CNAME", "klb."+echo),
		"another name":       endpoint("mail."+echo, "A", two),
		"a refused endpoint": endpoint(echo, "A", "192.0.2.300"),
		"a loop":             endpoint(echo, "CNAME", echo),
	} {
		assert.Empty(t, failed.Rank(authoritative(e, endpoint("other."+echo, "A", old))).Withheld(), name)
	}
	throughChain := authoritative(endpoint(echo, "CNAME", "klb."+echo), endpoint("klb."+echo, "A", one, two))
	assert.Equal(t, []WithheldAddress{{Value: one, Published: true}}, failed.Rank(throughChain).Withheld())
}

func TestAnInactiveAddressStaysWithheldAfterTheOperatorRemovesIt(t *testing.T) {
	host := hostWith(live(one), Source{OwnerID: "y", Addresses: []Address{{Value: two}}})
	before, after := authoritative(endpoint(echo, "A", one, two)), authoritative(endpoint(echo, "A", one))
	assert.Equal(t, []WithheldAddress{{Value: two, Published: true}}, host.Rank(before).Withheld())
	assert.Equal(t, []WithheldAddress{{Value: two}}, host.Rank(after).Withheld())
}

func TestWithNoDecisionNothingIsWithheld(t *testing.T) {
	var undecided *Host
	ranking := undecided.Rank(authoritative(endpoint(echo, "A", one, old), ownership("x", "b", old)))
	assert.Equal(t, Live, ranking.Of(old, true))
	assert.Empty(t, ranking.Withheld())
}

func TestADecidedHost(t *testing.T) {
	site := func(group, address string, accepted bool) result.Site {
		record := &object.Record{OwnerID: "id-" + group, Group: group, Delegated: true, Accepted: accepted}
		object.SetEndpoints(record, []object.Endpoint{endpoint(echo, "A", address)})
		return result.Site{
			Site:    &health.Site{Observation: health.Observation{Group: group}, Level: health.Up},
			Active:  []string{"a"},
			Sources: []result.Source{{Record: record}},
		}
	}
	decided := &result.Host{
		Name:        echo,
		Sites:       []result.Site{site("a", one, true), site("b", two, true), site("", "192.0.2.3", false)},
		ZoneRecords: authoritative(endpoint(echo, "A", one, old), ownership("id-a", "a", one)),
	}
	assert.Equal(t, []string{two, old}, Withheld(decided))
	sources := For(decided).Sources
	assert.False(t, sources[0].Endpoints.Empty())
	assert.True(t, sources[2].Endpoints.Empty(), "a record that is not accepted is not merged")
}
