package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// No module that ships the DNSPolicy CRD is pinned, so this one takes any fields.
const prerequisites = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dnspolicies.kuadrant.io}
spec:
  group: kuadrant.io
  scope: Namespaced
  names: {plural: dnspolicies, kind: DNSPolicy}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: metallb-system}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: activegroups}}
`

func inRepo(path string) string { return filepath.Join(lab.Root(), path) }

// repoFiles returns the content of each file whose name matches a pattern, by path.
func repoFiles(e *env, pattern string) map[string]string {
	files := map[string]string{}
	e.Must(filepath.WalkDir(lab.Root(), func(path string, entry fs.DirEntry, err error) error {
		if path == inRepo("bin") || path == inRepo(".git") {
			return fs.SkipDir
		}
		if matches, _ := filepath.Match(pattern, filepath.Base(path)); err != nil || !matches || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, lab.Root()+"/")] = string(data)
		return err
	}))
	require.NotEmpty(e.T, files)
	return files
}

func kubectl(e *env, stdin string, args ...string) string {
	e.T.Helper()
	output, err := e.One.Kubectl(e.T.Context(), stdin, args...)
	e.Must(err)
	return output
}

// accept has the API server validate manifests. Pod security only warns of a
// Deployment, so warnings are errors.
func accept(e *env, manifests string) {
	e.T.Helper()
	kubectl(e, manifests, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
}

func TestManifests(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Primaries: 1, NoOperators: true, NoServers: true})
	kubectl(e, prerequisites, "apply", "--server-side", "-f", "-", "-f", lab.Bin("deploy-crds"), "-f", inRepo("deploy/base/namespace.yaml"))
	e.Until(func() error {
		_, err := e.One.Kubectl(t.Context(), "", "wait", "--for=condition=Established", "crd", "--all")
		return err
	})

	for path, text := range repoFiles(e, "kustomization.yaml") {
		e.Run(filepath.Dir(path), func(e *env) {
			dir := inRepo(filepath.Dir(path))
			if strings.Contains(text, "kind: Component") {
				overlay, err := e.WriteFile("overlay/kustomization.yaml", fmt.Sprintf("resources: [../../..%s]\ncomponents: [../../..%s]\n", inRepo("deploy/base"), dir))
				e.Must(err)
				dir = filepath.Dir(overlay)
			}
			accept(e, kubectl(e, "", "kustomize", dir))
		})
	}

	e.Run("the validation has teeth", func(e *env) {
		base := kubectl(e, "", "kustomize", inRepo("deploy/base"))
		for want, broken := range map[string]string{
			"PodSecurity": strings.Replace(base, "runAsNonRoot: true", "runAsNonRoot: false", 1),
			"replicaz":    strings.Replace(base, "replicas:", "replicaz:", 1),
		} {
			_, err := e.One.Kubectl(e.T.Context(), broken, "apply", "--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
			require.ErrorContains(e.T, err, want)
		}
	})

	e.Run("the fleet's template is fresh, and its manifests are accepted", func(e *env) {
		cmd := exec.Command(inRepo("build/ocm-template.sh"))
		cmd.Env = append(os.Environ(), "KUBECTL="+e.Kubectl())
		want, err := cmd.Output()
		e.Must(err)
		template := repoFiles(e, "template.yaml")["deploy/ocm/template.yaml"]
		assert.Equal(e.T, string(want), template, "run `make manifests`")
		assert.Equal(e.T, []string{"{{CLUSTER_NAME}}"}, regexp.MustCompile(`\{\{.*?\}\}`).FindAllString(template, -1), "OCM would blank any other")

		embedded := kubectl(e, template, "create", "--dry-run=server", "-f", "-", "-o", "jsonpath={.spec.agentSpec.workload.manifests}")
		accept(e, `{"apiVersion":"v1","kind":"List","items":`+strings.ReplaceAll(embedded, "{{CLUSTER_NAME}}", "demo-01")+`}`)
	})

	e.Run("the patch fits an existing install", func(e *env) {
		existing := strings.NewReplacer("serviceAccountName: kuadrant-coredns", "",
			"          configMap:\n", "          configMap:\n            items: [{key: active-groups.db, path: active-groups.db}]\n").
			Replace(repoFiles(e, "deployment.yaml")["deploy/base/deployment.yaml"])
		require.Contains(e.T, kubectl(e, existing, "create", "-f", "-", "-o", "yaml"), "active-groups.db")
		patched := kubectl(e, "", "-n", lab.ServerNamespace, "patch", "deployment", "kuadrant-coredns", "--warnings-as-errors",
			"--patch-file", inRepo("deploy/existing/deployment-patch.yaml"), "-o", "yaml")
		assert.Contains(e.T, patched, "serviceAccountName: kuadrant-coredns")
		assert.Contains(e.T, patched, "image: registry.example.com/coredns-activegroups")
		assert.NotContains(e.T, patched, "active-groups.db")
	})

	e.Run("the example's delegation matches its Corefile", func(e *env) {
		const example = "deploy/examples/two-clusters/"
		parser := dns.NewZoneParser(strings.NewReader(repoFiles(e, "parent.zone")[example+"parent.zone"]), ".", "")
		glued := 0
		for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
			if glue, ok := rr.(*dns.A); ok {
				glued++
				assert.Contains(e.T, repoFiles(e, "Corefile")[example+"common/Corefile"], fmt.Sprintf("nameserver %s %s", strings.TrimSuffix(glue.Hdr.Name, "."), glue.A))
			}
		}
		e.Must(parser.Err())
		assert.Equal(e.T, 2, glued)
	})

	e.Run("a peer may only read, and a server write little", func(e *env) {
		granted := func(account lab.Account) (rules []string) {
			everyone := kubectl(e, "", "auth", "can-i", "--list", "--no-headers", "-n", lab.Namespace, "--as=system:serviceaccount:default:nobody")
			listed := kubectl(e, "", "auth", "can-i", "--list", "--no-headers", "-n", lab.Namespace, "--as=system:serviceaccount:"+account.Namespace+":"+account.Name)
			for line := range strings.Lines(listed) {
				if fields := strings.Fields(line); !strings.Contains(everyone, fields[0]) {
					rules = append(rules, fields[0]+" "+strings.Join(fields[3:], " "))
				}
			}
			return rules
		}
		assert.ElementsMatch(e.T, []string{"dnsrecords.kuadrant.io [list watch]", "dnshealthcheckprobes.kuadrant.io [list watch]"}, granted(lab.PeerAccount))
		assert.ElementsMatch(e.T, []string{"dnsrecords.kuadrant.io [list watch patch]", "dnshealthcheckprobes.kuadrant.io [list watch]", "events [get create patch]"},
			granted(lab.ServerAccount))
	})

	e.Run("every Corefile in the manifests and the docs starts", testDocumentedCorefiles)
}

func testDocumentedCorefiles(e *env) {
	corefiles := repoFiles(e, "Corefile")
	for path, text := range repoFiles(e, "*.md") {
		for i, block := range regexp.MustCompile("(?s)( *)```corefile(\n.*?)```").FindAllStringSubmatch(text, -1) {
			corefiles[fmt.Sprint(path, " ", i+1)] = strings.ReplaceAll(block[2], "\n"+block[1], "\n") // a block in a list is indented
		}
	}
	ns := e.One.Server
	ns.Env = []string{"ACTIVEGROUPS_CLUSTER=demo-01"}
	kubeconfig := "kubeconfig " + e.One.CredentialsFile(e.One)

	for name, text := range corefiles {
		e.Run(name, func(e *env) {
			// Only what ties it to a pod is changed: ports, credentials and the image's files.
			for _, rule := range [][2]string{
				{`(?m)^(\S+) \{$`, "${1}:" + ns.Port() + " {\nbind 127.0.0.1"},
				{`(?m)^ +(activegroups|kuadrant)$`, "$1 {\n}"},
				{`(?m)^ *(activegroups|kuadrant) \{$`, "$1 {\n" + kubeconfig},
				{`(?m)^ +(ready|health|prometheus|status)( \w*:\d+)?( \{)?$`, "$1 @${3}"},
				{`/GeoLite2-City-demo.mmdb`, lab.Bin("GeoLite2-City-demo.mmdb")},
				{`grid https://[^/]+`, "grid https://" + e.Address()},
			} {
				text = regexp.MustCompile(rule[0]).ReplaceAllString(text, rule[1])
			}
			require.Contains(e.T, text, "bind 127.0.0.1")
			ns.Corefile.Whole = regexp.MustCompile(`(?m) @( \{)?$`).ReplaceAllStringFunc(text, func(match string) string { return " " + e.Address() + match[2:] })
			e.Must(ns.Launch())
			defer ns.Kill()
			e.Until(func() error {
				_, err := lab.Exchange("tcp", ns.Address, lab.Question(lab.Zone, dns.TypeSOA))
				return err
			})
		})
	}
}
