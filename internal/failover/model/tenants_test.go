package model_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
)

const tenantHost = "echo.example.com."

// tenants has a healthy host in two clusters, and a failing copy that drains cluster a in the namespace staging of cluster b.
type tenants struct {
	modeltest.Server
	host, team string
}

func newTenants(host string) tenants {
	s := tenants{Server: modeltest.NewServer(), host: host, team: objecttest.Record("a", host, "a").Key.Namespace}
	s.SetSite("a", host, object.Passing)
	s.SetSite("b", host, object.Passing)
	s.setAuthoritative("a", s.team, "example.com.")

	stray := objecttest.Record("b", host, "192.0.2.66")
	stray.Key.Namespace = "staging"
	stray.UID = "stray"
	stray.Delegated = true
	stray.Drain = []string{"a"}
	s.SetRecord("b", stray.Key, stray)
	probe := objecttest.Probe(host, "192.0.2.66", object.Failing)
	probe.Key.Namespace = "staging"
	s.SetProbe("b", probe.Key, probe)
	// Without a provider Secret, the operator makes this record and puts it into no zone.
	s.setAuthoritative("a", "staging", "")
	return s
}

func authoritativeKey(namespace string) kube.Key {
	return kube.Key{Namespace: namespace, Name: "authoritative"}
}

func (s tenants) setAuthoritative(cluster, namespace, zone string) {
	key := authoritativeKey(namespace)
	s.SetRecord(cluster, key, &object.Record{Key: key, RootHost: object.BaseName(s.host), Authoritative: true, Zone: zone})
}

func (s tenants) namespacesInUse() []string {
	var namespaces []string
	for _, source := range s.Update().Host(s.host).Sources() {
		namespaces = append(namespaces, source.Key.Namespace)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

func TestARecordFromAnotherNamespaceIsIgnored(t *testing.T) {
	for _, host := range []string{tenantHost, "*." + tenantHost} {
		s := newTenants(host)
		update := s.Update()
		assert.Equal(t, []string{"a", "b"}, update.Scope(tenantHost).Decision.Active)
		assert.Equal(t, []string{s.team}, s.namespacesInUse())
		problems := slices.Collect(update.Problems())
		if assert.Len(t, problems, 1) {
			assert.Equal(t, result.WrongNamespace, problems[0].Kind)
			assert.Contains(t, problems[0].Text, "belongs to namespace "+s.team)
		}
		assert.True(t, s.HasForeignRecords("b"))
		assert.False(t, s.HasForeignRecords("a"))
	}
}

func TestAnOwnerOutlastsItsAuthoritativeRecord(t *testing.T) {
	s := newTenants(tenantHost)
	s.Update()
	s.SetRecord("a", authoritativeKey(s.team), nil)
	before := s.Update()
	assert.Equal(t, []string{s.team}, s.namespacesInUse())

	reloaded := newTenants(tenantHost)
	reloaded.SetRecord("a", authoritativeKey(s.team), nil)
	reloaded.Inherit(before.Decisions)
	reloaded.Decide(time.Now())
	assert.Equal(t, []string{s.team}, reloaded.namespacesInUse())
}

func TestANamespaceThatAnyOperatorPublishesIsAnOwner(t *testing.T) {
	for _, host := range []string{tenantHost, "*." + tenantHost} {
		for _, cluster := range []string{"a", "b"} {
			s := newTenants(host)
			s.Update()
			s.setAuthoritative(cluster, "staging", "example.com.")
			assert.ElementsMatch(t, []string{s.team, "staging"}, s.namespacesInUse())
			assert.False(t, s.HasForeignRecords("b"))
		}
	}
}

func TestAnOwnerThatHasLeftIsForgotten(t *testing.T) {
	s := newTenants(tenantHost)
	s.setAuthoritative("a", "staging", "example.com.")
	s.Update()
	s.SetRecord("a", authoritativeKey("staging"), nil)
	s.SetRecord("b", kube.Key{Namespace: "staging", Name: objecttest.Record("b", tenantHost).Key.Name}, nil)
	assert.Equal(t, []string{s.team}, s.Update().Host(tenantHost).OwnerNamespaces)
}
