package admit

import (
	"errors"
	"fmt"
	"strings"

	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
	"example.com/coredns-activegroups/internal/zone/rdata"
)

// checked returns the endpoint with its refusal or its warning, if it has one.
// These are all the checks that need neither the zone nor another endpoint.
func checked(e api.Endpoint) api.Endpoint {
	e.Refusal, e.Warning = "", ""
	if err := checkEndpoint(e); err != nil {
		e.Refusal = err.Error()
	} else if e.RoutedByGeo() && !isGeoCode(e.Routing.Geo) {
		const form = "suits no client: the geo-code %.40q is not a country (IE), a continent (GEO-EU) or *"
		e.Warning = fmt.Sprintf(form, e.Routing.Geo)
	}
	return e
}

func checkEndpoint(e api.Endpoint) error {
	if err := dnsutil.CheckName(e.Name); err != nil {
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
	}
	if e.RoutedByWeight() {
		if _, err := e.Routing.ParseWeight(); err != nil {
			return err
		}
	}

	records, err := rdata.Parse(e.Name, e.Type, e.Targets)
	if err != nil {
		return err
	}
	size := 0
	for _, rr := range records {
		size += rdata.Size(rr)
	}
	return CheckAnswerSize(len(records), size)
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
	if geo == api.AnyRegion {
		return true
	}
	code := strings.TrimPrefix(geo, api.ContinentPrefix)
	return len(code) == 2 && strings.Trim(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}
