package object

import (
	"fmt"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// Allow is the `allow` lines. For each canonical name it has the only namespaces that the
// name, and all below it, may come from. The longest name wins. The zero value allows everything.
type Allow map[string][]string

// WhyNot returns why a canonical name may not come from a namespace, or "" if it may.
func (a Allow) WhyNot(name, namespace string) string {
	rule := a.ruleFor(name)
	if rule == "" || slices.Contains(a[rule], namespace) {
		return ""
	}
	return a.describe(rule)
}

// ruleFor returns the longest listed name that is at or above a name, or "".
func (a Allow) ruleFor(name string) string {
	if len(a) == 0 || name == "" {
		return ""
	}
	for ; name != "."; name = dnsutil.Parent(name) {
		if a[name] != nil {
			return name
		}
	}
	if a["."] != nil {
		return "."
	}
	return ""
}

func (a Allow) describe(rule string) string {
	return fmt.Sprintf("`allow` keeps %s for %s", dnsutil.Display(rule), strings.Join(a[rule], ", "))
}

// Record returns a record as it is if its namespace may have all its names. Otherwise it
// returns a copy without the endpoints, or the scope, that it may not have. record may be nil.
func (a Allow) Record(record *Record) *Record {
	if record == nil || len(a) == 0 {
		return record
	}
	if why := a.WhyNot(record.RootHost, record.Key.Namespace); why != "" {
		return &Record{
			Key:      record.Key,
			UID:      record.UID,
			RootHost: record.RootHost,
			Zone:     record.Zone,
			Refusals: Refusals{Endpoints: why, Source: why, NotAllowed: "is ignored: " + why},
		}
	}
	return a.withAllowedEndpoints(a.withAllowedScope(record))
}

// withAllowedScope keeps a record's status from putting it into the scope of another team's host.
// A scope at or above the root host stays, because that is the zone in which the operator publishes it.
func (a Allow) withAllowedScope(record *Record) *Record {
	why := a.WhyNot(record.ZoneDomain, record.Key.Namespace)
	if why == "" || dnsutil.Within(record.RootHost, record.ZoneDomain) {
		return record
	}
	trimmed := *record
	trimmed.ZoneDomain = ""
	trimmed.Refusals.NotAllowed = "is used without its status.zoneDomainName: " + why
	return &trimmed
}

func (a Allow) withAllowedEndpoints(record *Record) *Record {
	var allowed []Endpoint
	refusal := ""
	for endpoint := range record.Endpoints.All() {
		why := a.whyNotEndpoint(endpoint, record)
		switch {
		case why == "":
			allowed = append(allowed, endpoint)
		case refusal == "":
			refusal = fmt.Sprintf("is used without its endpoints for names such as %.260q: %s", dnsutil.Display(endpoint.Name), why)
		}
	}
	if refusal == "" {
		return record
	}
	trimmed := *record
	SetEndpoints(&trimmed, allowed)
	trimmed.Refusals.NotAllowed = refusal
	return &trimmed
}

func (a Allow) whyNotEndpoint(endpoint Endpoint, record *Record) string {
	// A refused endpoint is not served in any case, and its name may be no name at all.
	if endpoint.Refusal != "" || isOwnershipOfRootHost(endpoint, record) {
		return ""
	}
	namespace := record.Key.Namespace
	hidesNamesBelow := endpoint.Type == "NS" || endpoint.Type == "DNAME"
	if hidesNamesBelow && a.ruleFor(endpoint.Name) == "" {
		return a.whyNotBelow(endpoint.Name, namespace)
	}
	return a.WhyNot(endpoint.Name, namespace)
}

// whyNotBelow returns the first rule below a name that leaves a namespace out, or "".
func (a Allow) whyNotBelow(name, namespace string) string {
	first := ""
	for rule, namespaces := range a {
		excludes := dnsutil.Within(rule, name) && !slices.Contains(namespaces, namespace)
		if excludes && (first == "" || rule < first) {
			first = rule
		}
	}
	if first == "" {
		return ""
	}
	return a.describe(first)
}

// isOwnershipOfRootHost finds the operator's ownership TXT records for the root host. Their
// names, such as kuadrant-1a2b3c4d-cname-echo.example.com, lie beside the host and not below it.
func isOwnershipOfRootHost(endpoint Endpoint, record *Record) bool {
	prefix, isBesideHost := strings.CutSuffix(endpoint.Name, "-"+BaseName(record.RootHost))
	hasOperatorsName := isBesideHost && strings.HasPrefix(prefix, "kuadrant-") && !strings.Contains(prefix, ".")
	isOtherText := func(text string) bool {
		_, isOwner := ParseOwner(text)
		return !isOwner
	}
	return endpoint.Type == "TXT" && hasOperatorsName && !slices.ContainsFunc(endpoint.Targets, isOtherText)
}
