package object

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/object/rdata"
)

// checked returns the endpoint without its bad targets, and with its refusal or its warning, if it has one.
// These are all the checks that need neither the zone nor another endpoint.
func checked(e Endpoint) Endpoint {
	e.Refusal, e.Warning, e.BadTargets = "", "", nil
	usable, err := usablePart(e)
	if err != nil {
		e.Refusal = shortReason(err.Error())
		return remainsOf(e)
	}
	if usable.Warning == "" && usable.RoutedByGeo() && !isGeoCode(usable.Routing.Geo) {
		const form = "suits no client: the geo-code %.40q is not a country (IE), a continent (GEO-EU) or *"
		usable.Warning = fmt.Sprintf(form, usable.Routing.Geo)
	}
	return usable
}

func usablePart(e Endpoint) (Endpoint, error) {
	if err := checkFields(e); err != nil {
		return e, err
	}
	records, err := rdata.Parse(e.Name, e.Type, e.Targets)
	if err != nil {
		e, records = withoutBadTargets(e)
		if len(records) == 0 {
			return e, err
		}
		e.Warning = shortReason(fmt.Sprintf("is served without %d of its targets: %v", len(e.BadTargets), err))
	}
	size := 0
	for _, rr := range records {
		size += rdata.Size(rr)
	}
	return e, CheckAnswerSize(len(records), size)
}

// withoutBadTargets returns the endpoint with only the targets that can be read, and their records.
func withoutBadTargets(e Endpoint) (Endpoint, []dns.RR) {
	var records []dns.RR
	var good []string
	for i, target := range e.Targets {
		parsed, err := rdata.Parse(e.Name, e.Type, []string{target})
		if err != nil {
			e.BadTargets = append(e.BadTargets, i)
			continue
		}
		good = append(good, target)
		records = append(records, parsed...)
	}
	e.Targets = good
	return e, records
}

func checkFields(e Endpoint) error {
	err := cmp.Or(
		dnsutil.CheckName(cutName(e.Name)),
		checkLength("its set identifier", e.Routing.SetID, MaxNameBytes),
		checkLength("its weight", e.Routing.Weight, MaxNameBytes),
		checkLength("its geo-code", e.Routing.Geo, MaxNameBytes),
	)
	if err != nil {
		return err
	}
	switch {
	case len(e.Targets) == 0:
		return errors.New("it has no target")
	case len(e.Targets) > MaxTargets:
		return fmt.Errorf("it has %d targets, and the limit is %d", len(e.Targets), MaxTargets)
	case e.TTL < 0 || e.TTL > MaxTTL:
		return fmt.Errorf("the TTL %d is out of range", e.TTL)
	case e.Type == "NS" && strings.HasPrefix(e.Name, "*."):
		return errors.New("a wildcard cannot be delegated") // RFC 4592, 4.2
	case e.Type == "DNAME" && (len(e.Targets) > 1 || strings.HasPrefix(e.Name, "*.")):
		return errors.New("a DNAME has one target, and is no wildcard") // RFC 6672, 2.4 and 3.3
	}
	if e.RoutedByWeight() {
		_, err := e.Routing.ParseWeight()
		return err
	}
	return nil
}

// CheckAnswerSize rejects records that are too many or too large for one answer.
// size is the sum of their rdata.Size. The zone calls it for endpoints that it merges.
func CheckAnswerSize(records, size int) error {
	if records > MaxTargets {
		return fmt.Errorf("it is over the limit of %d targets", MaxTargets)
	}
	if size > MaxAnswerBytes {
		return fmt.Errorf("it is over the limit of %d bytes", MaxAnswerBytes)
	}
	return nil
}

func isGeoCode(geo string) bool {
	if geo == AnyRegion {
		return true
	}
	code := strings.TrimPrefix(geo, ContinentPrefix)
	return len(code) == 2 && strings.Trim(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}
