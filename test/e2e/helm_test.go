package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const helmValues = `
cluster: demo-01
zone: K.Example.com.
image: {repository: registry.example.com/coredns-activegroups, tag: "1.10"}
kuadrant: {nameservers: [{name: ns1.k.example.com, addresses: [198.51.100.53]}]}
infoblox: {enabled: true}
monitoring: {enabled: true}
onCall: {enabled: true}
renewal: {enabled: true}
`

// storedObjects stands for what users and name servers write after an install.
const storedObjects = `
{apiVersion: activegroups.internal/v1alpha1, kind: Drain, metadata: {name: kernel}, spec: {group: demo-02}}
---
{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy, metadata: {name: shop, namespace: kuadrant-coredns},
 spec: {hosts: [shop.k.example.com], priority: [[demo-01], [demo-02]], failback: Manual}}
---
{apiVersion: activegroups.internal/v1alpha1, kind: FailoverLatch, metadata: {name: shop.k.example.com, namespace: kuadrant-coredns},
 spec: {version: 1, scope: shop.k.example.com, counter: 7, serving: [demo-02], out: [demo-01]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: activegroups-history, namespace: kuadrant-coredns}, data: {stored: history}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: activegroups-dtc, namespace: kuadrant-coredns}, data: {stored: plan}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: activegroups-dtc, namespace: kuadrant-coredns}, spec: {holderIdentity: writer}}
---
{apiVersion: v1, kind: Secret, metadata: {name: demo-02, namespace: kuadrant-coredns}, stringData: {kubeconfig: peer}}
`

func helm(e *env, args ...string) {
	e.T.Helper()
	_, err := e.Helm(e.T.Context(), helmValues, append(args, "--kubeconfig", e.One.Kubeconfig, "--namespace", lab.ServerNamespace)...)
	e.Must(err)
}

// helmUpgrade installs or upgrades the release, with helmValues and more flags.
func helmUpgrade(e *env, flags ...string) {
	e.T.Helper()
	helm(e, append([]string{"upgrade", "--install", "activegroups", lab.Chart(), "--values", "-"}, flags...)...)
}

// installed returns fields of an object in the name servers' namespace.
func installed(e *env, object, jsonPath string) string {
	e.T.Helper()
	return kubectl(e, "", "get", "-n", lab.ServerNamespace, object, "-o", "jsonpath="+jsonPath)
}

// runInstalledServer starts the name server on the installed Corefile, with the Deployment's environment and account.
func runInstalledServer(e *env) {
	e.T.Helper()
	ns := e.One.Server
	ns.Kill()
	e.Must(e.One.RenewCredentials(e.One, lab.LongLived))

	// A new pod has no stored state, which could hide a missing permission.
	state, err := os.MkdirTemp(e.Dir, "state")
	e.Must(err)
	corefile := strings.Replace(installed(e, "configmap/kuadrant-coredns", "{.data.Corefile}"), "/var/lib/coredns", state, 1)
	ns.Corefile.Whole = e.OutsideAPod(corefile, ns.Port(), e.One.CredentialsFile(e.One))
	ns.Env = strings.Fields(installed(e, "deployment/kuadrant-coredns", `{range ..env[?(@.value)]}{.name}={.value} {end}`))
	e.Must(ns.Launch())
}

// protocols returns the protocols of each Service on port 53, as lines of "NAME PROTOCOL...".
func protocols(e *env) []string {
	e.T.Helper()
	lines := installed(e, "services", `{range .items[*]}{.metadata.name} {.spec.ports[?(@.port==53)].protocol}{"\n"}{end}`)
	var found []string
	for line := range strings.Lines(lines) {
		if len(strings.Fields(line)) > 1 {
			found = append(found, strings.TrimSpace(line))
		}
	}
	return found
}

func TestHelm(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Primaries: 1, NoServers: true})
	ns, echo := e.One.Server, labtest.Host("echo")

	// The lab has applied these, and the server must get them from the chart alone.
	kubectl(e, "", "delete", "-k", inRepo("deploy/base/rbac"))
	kubectl(e, "", "delete", "-k", inRepo("deploy/crds"))
	monitoringCRDs := filepath.Join(lab.Bin("deploy-crds"), "monitoring.coreos.com_*")
	kubectl(e, "", "create", "-f", monitoringCRDs)
	kubectl(e, "", "apply", "--server-side", "-f", inRepo("deploy/base/namespace.yaml"))
	e.Until(func() error {
		_, err := e.One.Kubectl(t.Context(), "", "get", "servicemonitors,prometheusrules")
		return err
	})

	together := []string{"kuadrant-coredns UDP TCP"}
	separate := []string{"kuadrant-coredns UDP", "kuadrant-coredns-tcp TCP"}
	const podTemplate = "{.spec.template}"
	var firstPods string
	untilTXTHasTTL := func(e *env, want uint32) {
		e.UntilServed(echo.Name, e.One)
		reply := ask(e, ns, lab.TXTName(echo.Name), dns.TypeTXT)
		require.Len(e.T, reply.Answer, 1)
		assert.Equal(e.T, want, reply.Answer[0].Header().Ttl)
	}

	e.Run("install", func(e *env) {
		helmUpgrade(e)
		firstPods = installed(e, "deployment/kuadrant-coredns", podTemplate)
		assert.Equal(e.T, together, protocols(e))
		assert.Contains(e.T, installed(e, "prometheusrule/activegroups", "{.spec}"), "{{ $labels.")

		runInstalledServer(e)
		e.Healthy(echo)
		e.Must(ns.HasAddresses("ns1."+lab.Zone, "198.51.100.53"))
		untilTXTHasTTL(e, 10)
		// A Drain gets a status only from a server that reads the chart's CRDs.
		kubectl(e, "---\n{apiVersion: activegroups.internal/v1alpha1, kind: Drain, metadata: {name: read}, spec: {group: demo-02}}", "create", "-f", "-")
		kubectl(e, "", "wait", "drain/read", "--for=jsonpath={.status.phase}=Active", "--timeout="+lab.Patience.String())
		// An operator whose lookup meets a restart deletes the host's records.
		e.One.Operator.Kill()
	})

	e.Run("upgrade", func(e *env) {
		helmUpgrade(e, "--set", "activegroups.ttl=3,service.separateProtocols=true,watchNamespaces={api-gateway}")
		assert.Equal(e.T, separate, protocols(e))
		runInstalledServer(e)
		untilTXTHasTTL(e, 3)
	})

	e.Run("rollback", func(e *env) {
		helm(e, "rollback", "activegroups")
		assert.Equal(e.T, together, protocols(e))
		assert.JSONEq(e.T, firstPods, installed(e, "deployment/kuadrant-coredns", podTemplate))
		runInstalledServer(e)
		untilTXTHasTTL(e, 10)
		ns.Kill()
	})

	e.Run("a new Corefile replaces the pods", func(e *env) {
		helmUpgrade(e, "--set", "activegroups.within=10s")
		assert.NotEqual(e.T, firstPods, installed(e, "deployment/kuadrant-coredns", podTemplate))
	})

	e.Run("what is stored outlasts every change to the release", func(e *env) {
		kubectl(e, storedObjects, "apply", "--server-side", "--field-manager=stored", "-f", "-")
		stored := func() string {
			// The objects of a CRD that is being deleted can still be read for a moment.
			crds := kubectl(e, "", "get", "-k", inRepo("deploy/crds"), "-o", "jsonpath={..metadata.uid} {..deletionTimestamp}")
			return crds + kubectl(e, storedObjects, "get", "-f", "-", "-o", `jsonpath={range .items[*]}{.metadata.uid} {.spec} {.data}{"\n"}{end}`)
		}
		want := stored()
		require.Contains(e.T, want, `"holderIdentity":"writer"`)

		helmUpgrade(e, "--set", "image.tag=v2,service.type=ClusterIP")
		assert.Equal(e.T, want, stored(), "after an upgrade")
		helmUpgrade(e, "--set", "crds.enabled=false,infoblox.enabled=false")
		assert.Equal(e.T, want, stored(), "after their switches are turned off")
		helm(e, "rollback", "activegroups")
		assert.Equal(e.T, want, stored(), "after a rollback")
		helm(e, "uninstall", "activegroups")
		assert.Equal(e.T, want, stored(), "after an uninstall")
		assert.Empty(e.T, installed(e, "deployments,services,cronjobs,roles", "{.items[*].metadata.name}"))
		helmUpgrade(e)
		assert.Equal(e.T, want, stored(), "after a new install")
	})

	e.Run("it takes over an install by kustomize", func(e *env) {
		helm(e, "uninstall", "activegroups")
		kubectl(e, "", "apply", "-k", inRepo("deploy/base"))
		// A new Service could get another address, and a new account would end the peers' tokens.
		identities := func() string {
			const uid = "{.metadata.uid}"
			return installed(e, "service/kuadrant-coredns", uid) + installed(e, "serviceaccount/activegroups-peer", uid)
		}
		before := identities()

		helmUpgrade(e, "--take-ownership", "--force-conflicts")
		assert.Equal(e.T, before, identities())
		assert.Equal(e.T, "registry.example.com/coredns-activegroups:1.10", installed(e, "deployment/kuadrant-coredns", "{..image}"))
	})
}
