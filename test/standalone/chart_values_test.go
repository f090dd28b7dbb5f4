package standalone

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"example.com/coredns-activegroups/test/lab"
)

func corefileOf(t *testing.T, all objects) string {
	t.Helper()
	return decode[corev1.ConfigMap](t, all, corefileKey).Data["Corefile"]
}

func podOf(t *testing.T, all objects) corev1.PodTemplateSpec {
	t.Helper()
	return decode[appsv1.Deployment](t, all, deploymentKey).Spec.Template
}

func TestWrongValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ values, want string }{
		{`cluster: ""`, "cluster is required"},
		{`zone: ""`, "zone is required"},
		{`image: {repository: ""}`, "image.repository is required"},
		{`cluster:`, "cluster"},

		{`clutser: a`, "clutser"},
		{`monitoring: {enable: true}`, "'enable'"},
		{`monitoring: true`, "/monitoring"},
		{`renewal: {enabled: "false"}`, "/renewal/enabled"},
		{`activegroups: {whithin: 10s}`, "whithin"},
		{`resources: {limits: {memroy: 1Gi}}`, "memroy"},
		{`resources: {limits: {memory: 256m}}`, "/resources/limits/memory"},
		{`activegroups: {within: 10}`, "/activegroups/within"},
		{`activegroups: {priority: [a, b]}`, "/activegroups/priority/0"},
		{`image: {repository: "registry.example.com/coredns:v1"}`, "/image/repository"},
		{`zone: "*.k.example.com"`, "/zone"},
		{`kuadrant: {nameservers: [{name: ns1.k.example.com, addresses: [198.51.100]}]}`, "/kuadrant/nameservers/0/addresses/0"},

		// By the time that the chart sees these, they are 1, false, 1.1 and 1.234e+59.
		{`cluster: 01`, "'/cluster': got number, want string"},
		{`cluster: no`, "'/cluster': got boolean, want string"},
		{`image: {tag: 1.10}`, "'/image/tag': got number, want string"},
		{`image: {tag: 1234e56}`, "'/image/tag': got number, want string"},

		// The name server would not start with these.
		{`activegroups: {within: 2s}`, "activegroups.within is 2s, but has to be from 5s to 24h"},
		{`activegroups: {within: 4999ms}`, "activegroups.within"},
		{`activegroups: {within: 24h1s}`, "activegroups.within"},
		{`activegroups: {grace: 9999999999h}`, "9999999999h"},
		{`activegroups: {priority: [[a, b], [b]]}`, "has b in two tiers"},
		{`activegroups: {allow: [{name: shop, namespaces: [shop]}]}`, "/activegroups/allow/0/name"},
		{`kuadrant: {nameservers: [{name: ns1}]}`, "/kuadrant/nameservers/0/name"},
		{`kuadrant: {nameservers: [{name: 198.51.100.53}]}`, "in the place of a name"},
		{`kuadrant: {nameservers: [{name: ns1.ak.example.com, addresses: [198.51.100.53]}]}`, "outside the zone"},
		{`kuadrant: {rname: hostmaster}`, "/kuadrant/rname"},
		{`infobloxdtc: {grid: "https://grid.example.com/wapi"}`, "/infobloxdtc/grid"},
		{`infobloxdtc: {installation: prod-}`, "/infobloxdtc/installation"},
		{`infobloxdtc: {writers: [a, a]}`, "/infobloxdtc/writers"},
		{`infobloxdtc: {resync: 500ms}`, "infobloxdtc.resync"},

		{`kuadrant: {nameservers: [{name: ns1.k.example.com, cluster: demo-01}]}`, "addresses"},
		{`service: {clusterIP: 192.0.2}`, "/service/clusterIP"},
		{`podLabels: {app.kubernetes.io/name: other}`, "podLabels cannot change app.kubernetes.io/name"},
		{`infobloxdtc: {mode: apply}`, "infobloxdtc needs infoblox.enabled"},
		{`{infoblox: {enabled: true}, infobloxdtc: {mode: apply}}`, "infobloxdtc.grid is required"},
		{`{corefile: "k.example.com {}", activegroups: {within: 10s}}`, "activegroups has no effect with corefile"},
		{`corefile: ./Corefile`, "corefile does not name the zone k.example.com"},
	} {
		_, err := template(t, lab.Chart(), test.values)
		assert.ErrorContains(t, err, test.want, test.values)
	}
}

func TestNoValueAddsCorefileSyntax(t *testing.T) {
	t.Parallel()
	// Each value that reaches the Corefile is valid here until @@ is replaced. Helm lists all that it refuses.
	const values = `
cluster: "a@@"
zone: "k.example.com@@"
watchNamespaces: ["a@@"]
activegroups:
  {within: "10s@@", grace: "5s@@", fall: "1s@@", rise: "1s@@", require: "all@@", verify: "off@@", steer: "on@@", nudge: "on@@",
   priority: [["a@@"]], drain: ["a@@"], allow: [{name: "a.k.example.com@@", namespaces: ["a@@"]}]}
kuadrant: {rname: "a@example.com@@", nameservers: [{name: "ns1.k.example.com@@", addresses: ["2001:db8::53@@"]}]}
infoblox: {enabled: true}
infobloxdtc:
  {grid: "https://grid.example.com/wapi/v2.12@@", installation: "a@@", mode: "apply@@", writers: ["a@@"], debounce: "1s@@", resync: "1m@@"}
`
	render(t, strings.ReplaceAll(values, "@@", ""))

	refusal := regexp.MustCompile(`at '/\S+': .*(does not match pattern|must be one of)`)
	for _, syntax := range []string{`\n`, `\nlog`, `\r`, ` a`, `\ta`, `,a`, `#`, `\"`, `\\`, `}`, `{$HOME}`, `$(HOME)`, `%a\nlog`} {
		_, err := template(t, lab.Chart(), strings.ReplaceAll(values, "@@", syntax))
		require.Error(t, err, syntax)
		assert.Len(t, refusal.FindAllString(err.Error(), -1), strings.Count(values, "@@"), "%s: %s", syntax, err)
	}
}

func TestFreeTextStaysText(t *testing.T) {
	t.Parallel()
	const text = "  k.example.com \"a\": {{ fail }} # b\n---\nkind: Secret\nnamespace: kuadrant-coredns\n"
	values := fmt.Sprintf(`
corefile: %[1]q
priorityClassName: %[1]q
podAnnotations: {%[1]q: %[1]q}
extraEnv: [{name: A, value: %[1]q}]
service: {annotations: {a: %[1]q}, loadBalancerClass: %[1]q}`, text)
	all := render(t, values)

	assert.Len(t, all, len(render(t, "")))
	assert.Equal(t, text, corefileOf(t, all))
	pod := podOf(t, all)
	assert.Equal(t, text, pod.Spec.PriorityClassName)
	assert.Equal(t, text, pod.Annotations[text])
	assert.Contains(t, pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "A", Value: text})
	service := decode[corev1.Service](t, all, "Service kuadrant-coredns/kuadrant-coredns")
	assert.Equal(t, text, service.Annotations["a"])
	assert.Equal(t, new(text), service.Spec.LoadBalancerClass)
}

func TestAnExtraVariableReplacesTheChartsOwn(t *testing.T) {
	t.Parallel()
	container := podOf(t, render(t, "extraEnv: [{name: GOMEMLIMIT, value: 100MiB}]")).Spec.Containers[0]
	assert.Len(t, container.Env, len(podOf(t, render(t, "")).Spec.Containers[0].Env))
	assert.Contains(t, container.Env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: "100MiB"})
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	clean := render(t, "")
	for _, values := range []string{
		"zone: K.Example.COM.",
		"\ufeffzone: k.example.com\r\ncluster: demo-01\r\n",
		"activegroups:\nkuadrant:\ninfobloxdtc:\npodAnnotations:\npodLabels:\nextraEnv:\nwatchNamespaces:\n",
	} {
		assertSameObjects(t, clean, render(t, values))
	}

	container := podOf(t, render(t, `cluster: "01"`, "--set", "image.tag=1.10")).Spec.Containers[0]
	assert.Contains(t, container.Env, corev1.EnvVar{Name: "ACTIVEGROUPS_CLUSTER", Value: "01"})
	assert.Equal(t, "registry.example.com/coredns-activegroups:1.10", container.Image)

	corefile := corefileOf(t, render(t, "{activegroups: {steer: off, nudge: on, verify: off, ttl: 0, drain: []}, kuadrant: {max_ttl: 1000000}}"))
	for _, line := range []string{"steer off", "nudge on", "verify off", "ttl 0", "max_ttl 1000000"} {
		assert.Contains(t, corefile, " "+line+"\n")
	}
	requireStarts(t, corefile)
}

func TestEveryOptionInTheValuesFileStarts(t *testing.T) {
	t.Parallel()
	// The file shows each plugin's options as comments under an empty section.
	values := strings.ReplaceAll(repoFile(t, "deploy/values.yaml"), ": {}\n#  ", ":\n#  ")
	values = strings.ReplaceAll(values, "\n#  ", "\n  ")
	corefile := corefileOf(t, render(t, values, "--set", "cluster=demo-01,zone=k.example.com,image.repository=a,infoblox.enabled=true"))

	for _, line := range []string{
		"within 10s", "priority demo-01 demo-02,demo-03", "allow shop.k.example.com shop",
		"nameserver ns1.k.example.com 198.51.100.53", "writers demo-01 demo-02", "min_enabled 1",
	} {
		assert.Contains(t, corefile, " "+line+"\n")
	}
	requireStarts(t, corefile)
}

func TestValuesReachTheirObjects(t *testing.T) {
	t.Parallel()
	digest := "sha256:" + strings.Repeat("0", 64)
	all := render(t, `
image: {repository: "localhost:5000/dns", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
nodeSelector: {edge: "true"}
tolerations: [{key: edge, operator: Exists}]
affinity: {nodeAffinity: {}}
replicaCount: 3
resources: {limits: {memory: 1Gi}}
podLabels: {team: dns}
podDisruptionBudget: {enabled: false}
extraVolumes: [{name: keys, secret: {secretName: keys}}]
extraVolumeMounts: [{name: keys, mountPath: /keys}]
watchNamespaces: [shop, bank]
renewal: {enabled: true}
monitoring: {enabled: true, labels: {release: prometheus}}
service: {separateProtocols: true, loadBalancerIP: 198.51.100.53, annotations: {metallb.io/allow-shared-ip: dns}}
`, "--set", "image.digest="+digest)

	deployment := decode[appsv1.Deployment](t, all, deploymentKey)
	pod := deployment.Spec.Template.Spec
	container := pod.Containers[0]
	assert.EqualValues(t, 3, *deployment.Spec.Replicas)
	assert.Equal(t, "dns", deployment.Spec.Template.Labels["team"])
	assert.NotNil(t, pod.Affinity)
	assert.Equal(t, "1Gi", container.Resources.Limits.Memory().String())
	assert.Equal(t, "250m", container.Resources.Requests.Cpu().String())
	assert.Equal(t, "keys", pod.Volumes[len(pod.Volumes)-1].Name)
	assert.Contains(t, container.VolumeMounts, corev1.VolumeMount{Name: "keys", MountPath: "/keys"})
	assert.NotContains(t, all, "PodDisruptionBudget kuadrant-coredns/kuadrant-coredns")

	renewal := decode[batchv1.CronJob](t, all, "CronJob kuadrant-coredns/activegroups-renewal")
	for _, pod := range []corev1.PodSpec{pod, renewal.Spec.JobTemplate.Spec.Template.Spec} {
		assert.Equal(t, "localhost:5000/dns@"+digest, pod.Containers[0].Image)
		assert.Equal(t, corev1.PullAlways, pod.Containers[0].ImagePullPolicy)
		assert.Equal(t, []corev1.LocalObjectReference{{Name: "registry"}}, pod.ImagePullSecrets)
		assert.Equal(t, map[string]string{"edge": "true"}, pod.NodeSelector)
		assert.Len(t, pod.Tolerations, 1)
	}

	assert.Contains(t, container.Env, corev1.EnvVar{Name: "WATCH_NAMESPACES", Value: "shop,bank"})
	assert.Contains(t, all, "RoleBinding shop/activegroups-server")
	assert.Contains(t, all, "RoleBinding bank/activegroups-peer")
	assert.Contains(t, all["ServiceMonitor kuadrant-coredns/kuadrant-coredns"], "release: prometheus")

	for _, name := range []string{"kuadrant-coredns", "kuadrant-coredns-tcp"} {
		service := decode[corev1.Service](t, all, "Service kuadrant-coredns/"+name)
		assert.Equal(t, "198.51.100.53", service.Spec.LoadBalancerIP)
		assert.Equal(t, map[string]string{"metallb.io/allow-shared-ip": "dns"}, service.Annotations)
	}
	assert.NotContains(t, all["Service kuadrant-coredns/kuadrant-coredns-metrics"], "metallb")
}

func TestAWitnessServesNoZoneAndHasNoLoadBalancer(t *testing.T) {
	t.Parallel()
	all := render(t, `{witness: true, monitoring: {enabled: true}, service: {separateProtocols: true},
  kuadrant: {nameservers: [{name: ns1.k.example.com, addresses: [198.51.100.53]}]}}`)
	assert.NotRegexp(t, `(?m)^ *kuadrant\b`, corefileOf(t, all))
	assert.Equal(t, corev1.ServiceTypeClusterIP, decode[corev1.Service](t, all, "Service kuadrant-coredns/kuadrant-coredns").Spec.Type)
	for key := range all {
		assert.NotRegexp(t, "^PrometheusRule|-tcp$", key)
	}
}

func TestTheDefaultsAreThoseForProduction(t *testing.T) {
	t.Parallel()
	all := render(t, "")
	assert.Contains(t, all, "CronJob kuadrant-coredns/activegroups-renewal")
	assert.Contains(t, corefileOf(t, all), "nameserver none\n")

	pod := podOf(t, all).Spec
	assert.Regexp(t, `:\d+\.\d+\.\d+$`, pod.Containers[0].Image)
	assert.Contains(t, repoFile(t, "docs/install.md"), "docker push "+pod.Containers[0].Image+"\n")
	require.Len(t, pod.TopologySpreadConstraints, 1, "a node that lacks the label of any one is skipped for all")
	assert.Equal(t, corev1.LabelHostname, pod.TopologySpreadConstraints[0].TopologyKey)
	assert.NotNil(t, podOf(t, render(t, "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: []}}")).Spec.Affinity.PodAntiAffinity)

	for key, text := range render(t, "", "--set", allSwitches()) {
		assert.Equal(t, strings.Contains(text, "helm.sh/resource-policy: keep"), strings.Contains(text, "Prune=false"), "Argo CD has to keep what Helm does: %s", key)
		if strings.HasPrefix(key, "ServiceMonitor") {
			assert.NotContains(t, text, "app.kubernetes.io/instance")
		}
	}
}

func TestOneValuesFileGivesEachClusterItsAddresses(t *testing.T) {
	t.Parallel()
	const values = `
activegroups: {within: 5s}
kuadrant: {nameservers: [{name: ns2.k.example.com, addresses: [203.0.113.53], cluster: demo-02}, {name: NS1.k.example.com., addresses: [198.51.100.53], cluster: demo-01}]}
providerSecret: {namespaces: [api-gateway]}
service: {separateProtocols: true, clusterIP: 192.0.2.153}
networkPolicy: {enabled: true, egress: [{ports: [{port: 443}]}]}`
	all := render(t, values)
	udp := decode[corev1.Service](t, all, "Service kuadrant-coredns/kuadrant-coredns").Spec
	tcp := decode[corev1.Service](t, all, "Service kuadrant-coredns/kuadrant-coredns-tcp").Spec
	assert.Equal(t, []string{"198.51.100.53", "198.51.100.53"}, []string{udp.LoadBalancerIP, tcp.LoadBalancerIP})
	assert.Equal(t, []string{"192.0.2.153", ""}, []string{udp.ClusterIP, tcp.ClusterIP})
	assert.Equal(t, map[string]string{"ZONES": "k.example.com", "NAMESERVERS": "192.0.2.153"},
		decode[corev1.Secret](t, all, "Secret api-gateway/coredns-credentials").StringData)
	assert.Contains(t, all["NetworkPolicy kuadrant-coredns/kuadrant-coredns"], "- Egress")
}
