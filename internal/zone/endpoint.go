package zone

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/rdata"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// routing is how one of a name's branches is picked.
type routing uint8

const (
	unrouted routing = iota
	byGeo
	byWeight
)

// endpoint is an admitted endpoint with its DNS records. Endpoints that are
// always answered together are merged into one.
type endpoint struct {
	// record is the DNSRecord that had it first, or the zero key if that was a source.
	record kube.Key
	// place is where that record has it. It is the zero value for a stand-in, which is never a TXT.
	place   object.Place
	name    string
	rrtype  uint16
	ttl     uint32
	routing routing
	weight  float32
	geo     string
	setID   string
	targets []target
	// destinations says where each target of an A, AAAA or CNAME leads. The linker sets it.
	destinations []destination
}

type target struct {
	// value is the same for targets that give the same record. For an A, AAAA or
	// CNAME it is the canonical address or name.
	value string
	// rr gets its TTL when merging is over.
	rr   dns.RR
	rank steering.Rank
}

// checkServable returns why a zone cannot serve an endpoint, or nil.
func checkServable(e object.Endpoint, origin string) error {
	// Text that is no name at all has a refusal that says so.
	if !dnsutil.Within(e.Name, origin) && dnsutil.CheckName(e.Name) == nil {
		return fmt.Errorf("the name is outside the zone %s", origin)
	}
	if e.Refusal != "" {
		return errors.New(e.Refusal)
	}
	if e.Type == "DNAME" && e.Name == origin {
		return errors.New("a DNAME at the apex would redirect every host")
	}
	if e.Type == "DS" && e.Name == origin {
		return errors.New("a zone's DS belongs in its parent zone")
	}
	return nil
}

// newEndpoints builds the records of an endpoint, or says why the zone cannot serve it.
// It returns two endpoints for an A endpoint that has addresses of both families.
func newEndpoints(e object.Endpoint, origin string) ([]*endpoint, error) {
	if err := checkServable(e, origin); err != nil {
		return nil, err
	}
	shared := endpoint{name: e.Name, ttl: uint32(e.TTL)} //nolint:gosec // admission has checked the range
	switch {
	case e.RoutedByWeight():
		weight, err := e.Routing.ParseWeight()
		if err != nil {
			return nil, err
		}
		shared.routing = byWeight
		shared.weight = float32(weight)
		shared.setID = e.Routing.SetID
	case e.RoutedByGeo():
		shared.routing = byGeo
		shared.geo = e.Routing.Geo
	}

	records, err := rdata.Parse(e.Name, e.Type, e.Targets)
	if err != nil {
		return nil, err
	}
	var byType []*endpoint
	for i, rr := range records {
		rrtype := rr.Header().Rrtype
		j := slices.IndexFunc(byType, func(built *endpoint) bool { return built.rrtype == rrtype })
		if j < 0 {
			built := shared
			built.rrtype = rrtype
			j = len(byType)
			byType = append(byType, &built)
		}
		byType[j].targets = append(byType[j].targets, target{value: targetValue(e, i, rr), rr: rr})
	}
	return byType, nil
}

// targetValue returns the value of the target that gave an endpoint's i'th record.
func targetValue(e object.Endpoint, i int, rr dns.RR) string {
	switch {
	case rdata.MakesOneRecord(e.Name, e.Type):
		return strings.Join(e.Targets, "\x00")
	case e.LeadsToAddress() || e.Type == "TXT":
		return e.Targets[i]
	}
	return strings.TrimPrefix(rr.String(), rr.Header().String())
}

func (e *endpoint) leadsToAddress() bool { return e.rrtype == dns.TypeCNAME || isAddressType(e.rrtype) }
