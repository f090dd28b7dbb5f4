package object

import (
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/kube"
)

type endpointWire struct {
	DNSName          string   `json:"dnsName"`
	RecordType       string   `json:"recordType"`
	RecordTTL        int64    `json:"recordTTL"`
	SetIdentifier    string   `json:"setIdentifier"`
	Targets          []string `json:"targets"`
	ProviderSpecific []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"providerSpecific"`
	Labels kube.Skipped `json:"labels"`
}

func (w *endpointWire) slim() Endpoint {
	endpoint := Endpoint{
		Type:    strings.ToUpper(w.RecordType),
		TTL:     w.RecordTTL,
		Targets: w.Targets,
	}
	if w.DNSName != "" {
		endpoint.Name = cutName(dnsutil.Canonical(w.DNSName))
	}
	if endpoint.LeadsToAddress() {
		for i, target := range endpoint.Targets {
			endpoint.Targets[i] = CanonicalAddress(target)
		}
	}

	endpoint.Routing.SetID = w.SetIdentifier
	for _, property := range w.ProviderSpecific {
		switch property.Name {
		case "weight":
			endpoint.Routing.Weight = strings.TrimSpace(property.Value)
		case "geo-code":
			endpoint.Routing.Geo = strings.ToUpper(strings.TrimSpace(property.Value))
		}
	}
	return endpoint
}

// SetEndpoints admits endpoints into a record that is being made, with all that follows from them.
func SetEndpoints(record *Record, endpoints []Endpoint) {
	admitEndpoints(record, slices.Clone(endpoints))
}

// admitEndpoints is SetEndpoints for a list that it may overwrite.
func admitEndpoints(record *Record, endpoints []Endpoint) {
	if err := checkSize(endpoints); err != nil {
		record.Refusals.Endpoints = err.Error()
		return
	}
	owners := readOwners(endpoints)
	if err := checkOwners(owners); err != nil {
		record.Refusals.Endpoints = err.Error()
		return
	}
	for i, endpoint := range endpoints {
		endpoints[i] = checked(endpoint)
	}
	record.Endpoints = Pack(endpoints...)
	record.HasEndpoints = len(endpoints) > 0
	record.Owners = PackOwners(owners...)
	record.Addresses = addressesOf(endpoints)
	record.AddressTTL = longestTTLOf(record.Addresses, endpoints)
}

// longestTTLOf returns the longest TTL among the endpoints that have one of some sorted addresses.
func longestTTLOf(addresses []string, endpoints []Endpoint) uint32 {
	isWanted := func(target string) bool {
		_, found := slices.BinarySearch(addresses, target)
		return found
	}
	var longest int64
	for _, endpoint := range endpoints {
		if endpoint.LeadsToAddress() && slices.ContainsFunc(endpoint.Targets, isWanted) {
			longest = max(longest, endpoint.TTL)
		}
	}
	return uint32(min(longest, MaxTTL))
}

// addressesOf returns where a record's chains end, sorted. A refused endpoint's targets are
// left out, so that their failing probes take no good address out. If that leaves none, they
// stay: another provider may publish them, and its operator needs the active-groups TXT.
func addressesOf(endpoints []Endpoint) []string {
	defined := make(map[string]bool, len(endpoints))
	for _, endpoint := range endpoints {
		if endpoint.LeadsToAddress() {
			defined[endpoint.Name] = true
		}
	}
	var addresses, refused []string
	for _, endpoint := range endpoints {
		for _, target := range endpoint.Targets {
			switch {
			case !endpoint.LeadsToAddress() || defined[target]:
			case endpoint.Refusal == "":
				addresses = append(addresses, target)
			default:
				refused = append(refused, target)
			}
		}
	}
	if len(addresses) == 0 {
		addresses = refused
	}
	slices.Sort(addresses)
	addresses = slices.Clone(slices.Compact(addresses))
	for i, address := range addresses {
		addresses[i] = sharedName(address)
	}
	return addresses
}
