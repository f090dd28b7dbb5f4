package object

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/kube"
)

// withSpec admits an object named example.com. fields is the inside of its spec.
func withSpec[T kube.Object[T]](t *testing.T, resource *Kind[T], fields string) T {
	t.Helper()
	const form = `{"metadata":{"namespace":"n","name":"example.com","creationTimestamp":"2026-01-01T00:00:00Z"},"spec":{%s}}`
	object, err := resource.Decode(fmt.Appendf(nil, form, fields))
	require.NoError(t, err)
	return object
}

func TestAPolicyIsMadeCanonical(t *testing.T) {
	admitted := withSpec(t, Policies, `"hosts":["Shop.example.com","*.shop.example.com","shop.example.com."],"together":true,
		"priority":[["a"],["c","b"]],"failback":"Manual","within":"10000ms","require":"any","fall":"0s",
		"lastResort":["2001:DB8::0:1","192.0.2.99"]`)
	assert.Empty(t, admitted.Refusal)
	assert.Equal(t, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), admitted.Created)
	assert.Equal(t, PolicySpec{
		Hosts: []string{"*.shop.example.com.", "shop.example.com."}, Together: true,
		Priority: []Tier{{"a"}, {"b", "c"}}, Failback: v1alpha1.FailbackManual, Within: "10s", Require: RequireAny,
		Fall: "0s", LastResort: []string{"192.0.2.99", "2001:db8::1"},
	}, admitted.Spec)
}

func TestBadPoliciesAreRefused(t *testing.T) {
	const hosts = `"hosts":["a.example.com"],`
	tooMany := `"hosts":["a"` + strings.Repeat(`,"a"`, v1alpha1.MaxHosts) + `]`
	for fields, want := range map[string]string{
		``:                                     "spec.hosts: it is empty",
		tooMany:                                "the limit is 1000",
		`"hosts":[""]`:                         "is not a host name",
		`"hosts":["*"]`:                        "is not a host name",
		`"hosts":["a.*.example.com"]`:          "is not a host name",
		hosts + `"priority":["a"]`:             "spec.priority cannot be this string",
		hosts + `"priority":[["a"],["a"]]`:     `"a" is in two tiers`,
		hosts + `"priority":[[]]`:              "a tier is empty",
		hosts + `"priority":[["a b"]]`:         "spec.priority",
		hosts + `"failback":"manual"`:          "is not one of [Automatic Manual]",
		hosts + `"failover":"quorum"`:          "is not one of [Automatic Quorum Manual]",
		hosts + `"require":"some"`:             "is not one of [all most any]",
		hosts + `"within":"4s"`:                "not a duration from 5s to 24h",
		hosts + `"fall":"-1s"`:                 "spec.fall",
		hosts + `"rise":"25h"`:                 "spec.rise",
		hosts + `"lastResort":[""]`:            "neither an IP address nor a host name",
		hosts + `"lastResort":["192.0.2.999"]`: "neither an IP address nor a host name",
		hosts + `"lastResort":["192.0.2.1","b.example.com"]`: "has to be the only entry",
	} {
		admitted := withSpec(t, Policies, fields)
		assert.Contains(t, admitted.Refusal, want, "%.80s", fields)
		assert.Zero(t, admitted.Spec)
	}
}

func TestADrainHasItsHostsAndItsTime(t *testing.T) {
	drain := withSpec(t, Drains, `"group":"a","hosts":["*.Example.com"],"except":["db.example.com"],
		"from":"2027-01-09T23:00:00+01:00","until":"2027-01-10T02:00:00Z","reason":"one\ntwo","by":"me"`)
	from := time.Date(2027, 1, 9, 22, 0, 0, 0, time.UTC)
	assert.Equal(t, from, drain.From)
	assert.Equal(t, from.Add(4*time.Hour), drain.Until)
	assert.True(t, drain.Covers("shop.example.com."))
	assert.False(t, drain.Covers("db.example.com."))
	assert.Equal(t, "one two", drain.Reason)
}

func TestBadDrainsDrainNothing(t *testing.T) {
	for fields, want := range map[string]string{
		``:                                    "spec.group",
		`"group":"a","hosts":"a.example.com"`: "spec.hosts cannot be this string",
		`"group":"a","hosts":[]`:              "leave it out to drain all hosts",
		`"group":"a","except":["a b"]`:        "spec.except",
		`"group":"a","until":"tomorrow"`:      `parsing time "tomorrow"`,
		`"group":"a","from":"2027-01-02T00:00:00Z","until":"2027-01-01T00:00:00Z"`: "not after spec.from",
	} {
		drain := withSpec(t, Drains, fields)
		assert.Contains(t, drain.Refusal, want, fields)
		assert.False(t, drain.RunsAt(time.Now()), fields)
	}
}

func TestALatchIsReadAsItWasWritten(t *testing.T) {
	latch := LatchSpec{
		Counter: 3, Serving: []string{"b"}, Tier: 1, Out: []string{"a"}, Forced: true,
		Addresses: []string{"192.0.2.2", "lb.example.net."}, Policy: "n/p", Why: "promoted", By: "me",
	}
	for scope, name := range map[string]string{"db.example.com.": `^db\.example\.com$`, "_db.example.com.": `^scope-[0-9a-f]{32}$`} {
		data, err := json.Marshal(LatchObject("dns", scope, &latch))
		require.NoError(t, err)
		admitted, err := Latches.Decode(data)
		require.NoError(t, err)
		assert.Equal(t, scope, admitted.Scope)
		assert.Equal(t, latch, admitted.Spec)
		assert.Regexp(t, name, admitted.Key.Name)
	}
}

func TestBadLatchesAreRefused(t *testing.T) {
	const scope = `"scope":"example.com",`
	for fields, want := range map[string]string{
		scope + `"version":2,"counter":"of another type"`:   "format version 2, and this server reads version 1",
		scope + `"counter":1`:                               "no format version",
		scope + `"version":1,"counter":9223372036854775807`: "out of range",
		scope + `"version":1,"counter":1,"tier":-1`:         "spec.tier",
		scope + `"version":1,"counter":1,"out":["a;b"]`:     "spec.out",
		`"version":1,"counter":1`:                           "spec.scope",
		`"scope":"example.net","version":1,"counter":1`:     "has to be named example.net",
	} {
		assert.Contains(t, withSpec(t, Latches, fields).Refusal, want, fields)
	}
}

func TestBadHealthChecksAreRefused(t *testing.T) {
	for check, want := range map[string]string{
		`"port":80`:                                        "it has no protocol",
		`"protocol":"tcp","port":1`:                        "is not one of [TCP HTTP HTTPS GRPC]",
		`"protocol":"TCP"`:                                 "TCP needs a port",
		`"protocol":"HTTP","port":65536`:                   "is not a port",
		`"protocol":"GRPC","port":1,"path":"/"`:            "only for HTTP and HTTPS",
		`"protocol":"HTTP","service":"a"`:                  "only for GRPC",
		`"protocol":"TCP","port":1,"hostname":"a.example"`: "TCP sends no hostname",
		`"protocol":"HTTP","hostname":"*.example.com"`:     "is not a host name",
		`"protocol":"HTTP","hostname":"a@b.example.com"`:   "hostname",
		`"protocol":"HTTP","path":"http://example.com/"`:   "is not a path",
		`"protocol":"HTTP","path":"/a%zz"`:                 "is not a path",
		`"protocol":"HTTP","statuses":[20]`:                "is not a status",
	} {
		refusal := withSpec(t, Policies, `"hosts":["a.example.com"],"healthCheck":{`+check+`}`).Refusal
		assert.Contains(t, refusal, "spec.healthCheck", check)
		assert.Contains(t, refusal, want, check)
	}
}

func TestAWildcardsHostnameIsSentForNoOtherHost(t *testing.T) {
	spec := withSpec(t, Policies, `"hosts":["apps.example.com","*.apps.example.com"],"healthCheck":{"protocol":"HTTP","hostname":"Any.apps.example.com"}`).Spec
	for host, want := range map[string]string{
		"*.apps.example.com.": "any.apps.example.com.", "apps.example.com.": "apps.example.com.", "shop.apps.example.com.": "shop.apps.example.com.",
	} {
		request, exists := spec.RequestFor(host)
		assert.True(t, exists)
		assert.Equal(t, want, request.Hostname)
	}
	_, exists := spec.RequestFor("*.shop.apps.example.com.")
	assert.False(t, exists)

	spec = withSpec(t, Policies, `"hosts":["shop.example.com"],"healthCheck":{"protocol":"HTTP","hostname":"health.example.com"}`).Spec
	request, _ := spec.RequestFor("shop.example.com.")
	assert.Equal(t, "health.example.com.", request.Hostname)
}
