package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func TestKinds(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{NoOperators: true, NoServers: true})
	e.Run("bad objects are refused", testBadKindsAreRefused)
	e.Run("good objects are stored as written", testGoodKindsAreStored)
	e.Run("kubectl explains the kinds", testKindsAreExplained)
	e.Run("the kinds are installed later", testKindsInstalledLater)
}

// ownKind returns a manifest of one of the project's kinds. fields is the inside of its spec.
func ownKind(kind, name, fields string) string {
	namespace := map[string]string{v1alpha1.FailoverPolicyKind: lab.Namespace, v1alpha1.FailoverLatchKind: lab.ServerNamespace}[kind]
	const form = "apiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: %q}\nspec: {%s}\n"
	return fmt.Sprintf(form, v1alpha1.APIVersion, kind, name, namespace, fields)
}

// numberedList returns a YAML list whose entries are form, with the numbers below count.
func numberedList(form string, count int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(form, i)
	}
	return "[" + strings.Join(entries, ", ") + "]"
}

func testBadKindsAreRefused(e *env) {
	const (
		policy, drain, latch = v1alpha1.FailoverPolicyKind, v1alpha1.DrainKind, v1alpha1.FailoverLatchKind
		hosts                = "hosts: [shop.example.com], "
	)
	cases := []struct{ kind, fields, want string }{
		{policy, "together: true", "spec.hosts: Required value"},
		{policy, "hosts: []", "should have at least 1 items"},
		{policy, "hosts: ['https://shop.example.com']", "must be a host name"},
		{policy, "hosts: ['shop.*.example.com']", "must be a host name"},
		{policy, "hosts: ['a.example.com,b.example.com']", "must be a host name"},
		{policy, "hosts: " + numberedList("h%d.example.com", v1alpha1.MaxHosts+1), "must have at most 1000 items"},
		{policy, hosts + "priority: [[a], [b, a]]", "a group may be in only one tier"},
		{policy, hosts + "priority: [['a b']]", "must be one group name"},
		{policy, hosts + "priority: [[a], []]", "should have at least 1 items"},
		{policy, hosts + "priority: [a, b]", "must be of type array"},
		{policy, hosts + "failback: manual", `supported values: "Automatic", "Manual"`},
		{policy, hosts + "failBack: Manual", `unknown field "spec.failBack"`},
		{policy, hosts + "require: some", `supported values: "all", "most", "any"`},
		{policy, hosts + "within: 4s", "must be a duration from 5s to 24h"},
		{policy, hosts + "within: 25h", "must be a duration from 5s to 24h"},
		{policy, hosts + "within: 10 seconds", "must be a duration from 5s to 24h"},
		{policy, hosts + "fall: -1s", "must be a duration from 0s to 24h"},
		{policy, hosts + "rise: 1d", "must be a duration from 0s to 24h"},
		{policy, hosts + "lastResort: [192.0.2.999]", "must be IP addresses, or one host name"},
		{policy, hosts + "lastResort: [192.0.2.1, sorry.example.com]", "must be IP addresses, or one host name"},
		{drain, "reason: upgrade", "spec.group: Required value"},
		{drain, "group: 'a,b'", "must be one group name"},
		{drain, "group: a, hosts: []", "should have at least 1 items"},
		{drain, "group: a, except: ['*']", "must be a host name"},
		{drain, "group: a, until: tomorrow", "must be of type date-time"},
		{drain, "group: a, from: '2027-01-10T02:00:00Z', until: '2027-01-09T22:00:00Z'", "until must be after from"},
		{latch, "scope: example.com, counter: 1", "spec.version: Required value"},
		{latch, "version: 1, scope: example.com, counter: 0", "should be greater than or equal to 1"},
	}
	var manifests []string
	for i, c := range cases {
		manifests = append(manifests, ownKind(c.kind, fmt.Sprintf("bad-%d", i), c.fields))
	}
	output, err := e.One.Kubectl(e.T.Context(), strings.Join(manifests, "---\n"), "create", "-f", "-")
	require.Error(e.T, err)
	refusals := strings.Split(output, "Error from server")[1:]
	require.Len(e.T, refusals, len(cases), output)
	for i, c := range cases {
		assert.Contains(e.T, refusals[i], c.want, "%.100s", c.fields)
	}
}

func testGoodKindsAreStored(e *env) {
	var tiers []string
	for tier := range v1alpha1.MaxTiers {
		tiers = append(tiers, numberedList(fmt.Sprintf("tier-%d-group-%%d", tier), v1alpha1.MaxTierGroups))
	}
	manifests := []string{
		ownKind(v1alpha1.FailoverPolicyKind, "shop", `hosts: [shop.k.example.com, "*.shop.k.example.com"], together: true,
  priority: [[demo-01], [demo-02, demo-03]], failback: Manual, within: 10s, require: any, fall: 0s, rise: 1m30s,
  lastResort: [192.0.2.99, "2001:db8::1"]`),
		ownKind(v1alpha1.FailoverPolicyKind, "least", "hosts: [shop.k.example.com]"),
		ownKind(v1alpha1.FailoverPolicyKind, "most", "lastResort: [sorry.example.com], within: 24h, hosts: "+
			numberedList("h%d.example.com", v1alpha1.MaxHosts)+", priority: ["+strings.Join(tiers, ", ")+"]"),
		ownKind(v1alpha1.DrainKind, "kernel", `group: demo-02, hosts: ["*.k.example.com"], except: [db.k.example.com],
  from: 2027-01-09T22:00:00Z, until: 2027-01-10T02:00:00Z, reason: kernel upgrade, by: someone`),
		ownKind(v1alpha1.DrainKind, "least", "group: demo-02"),
		ownKind(v1alpha1.FailoverLatchKind, "shop.k.example.com",
			"version: 1, scope: shop.k.example.com, counter: 2, serving: [demo-02], tier: 1, out: [demo-01]"),
	}
	kubectl(e, strings.Join(manifests, "---\n"), "create", "-f", "-")

	specs := kubectl(e, "", "get", "fop/least", "drn/least", "-n", lab.Namespace, "-o", "jsonpath={.items[*].spec}")
	written := []string{`{"hosts":["shop.k.example.com"]}`, `{"group":"demo-02"}`}
	assert.Equal(e.T, written, strings.Fields(specs), "a default would show as drift")

	const status = `{"status":{"matched":2,"serving":"demo-01"}}`
	kubectl(e, "", "patch", "fop/shop", "-n", lab.Namespace, "--subresource=status", "--type=merge", "-p", status)
	tables := kubectl(e, "", "get", "activegroups", "--all-namespaces")
	for _, line := range []string{
		`NAME +FAILBACK +MATCHED +SERVING +LATCHED +READY +AGE`,
		`/shop +Manual +2 +demo-01 `,
		`NAME +GROUP +PHASE +MATCHED +UNTIL +READY +REASON +AGE`,
		`/kernel +demo-02 +2027-01-10T02:00:00Z +kernel upgrade `,
		`NAME +SERVING +OUT +COUNTER +POLICY +AGE`,
		`/shop.k.example.com +\["demo-02"\] +\["demo-01"\] +2 `,
	} {
		assert.Regexp(e.T, line, tables)
	}
}

func testKindsAreExplained(e *env) {
	for field, want := range map[string]string{
		"failoverpolicy.spec.failback": "Failback says whether traffic returns",
		"drain.spec.until":             "Until is when the drain ends",
		"failoverlatch.spec.counter":   "The highest wins",
	} {
		// The API server publishes a CRD's schema a little after it serves the kind.
		e.Until(func() error {
			output, err := e.One.Kubectl(e.T.Context(), "", "explain", field)
			if err == nil && !strings.Contains(output, want) {
				err = fmt.Errorf("%s is explained as: %s", field, output)
			}
			return err
		})
	}
}

func kubectlInBoth(e *env, stdin string, args ...string) {
	e.T.Helper()
	for _, c := range e.Both {
		_, err := c.Kubectl(e.T.Context(), stdin, args...)
		e.Must(err)
	}
}

// untilKindsRead waits until every server says that it reads just these kinds.
func untilKindsRead(e *env, host, kinds string) {
	e.T.Helper()
	want := fmt.Sprintf(`"activegroups" "reads=%s"`, kinds)
	e.UntilAll(func(s *lab.Server) error {
		reply, err := s.Query(lab.TXTName(host), dns.TypeHINFO)
		if err == nil && (len(reply.Answer) != 1 || !strings.HasSuffix(reply.Answer[0].String(), want)) {
			err = fmt.Errorf("%s answers %v, not %s", s.Name, reply.Answer, want)
		}
		return err
	})
}

func untilActiveGroupsAre(e *env, host lab.Host, clusters ...*lab.Cluster) {
	e.T.Helper()
	e.UntilAll(func(s *lab.Server) error { return s.HasGroups(host.Name, clusters...) })
}

func testKindsInstalledLater(e *env) {
	plain, governed, drained := labtest.Host("plain"), labtest.Host("governed"), labtest.Host("drained")
	kubectlInBoth(e, "", "delete", "-k", inRepo("deploy/crds"))
	for _, c := range e.Both {
		for _, h := range []lab.Host{plain, governed, drained} {
			e.Must(c.PutAccepted(h))
		}
	}
	for _, s := range e.Servers() {
		e.Must(s.Start(e.T.Context()))
	}
	e.Must(e.One.SetVerdict(e.One.ProbeName(plain), false))
	untilActiveGroupsAre(e, plain, e.Two)
	untilKindsRead(e, plain.Name, "")
	for _, s := range e.Servers() {
		for _, c := range e.Both {
			mention := "[INFO] plugin/activegroups: Not all policies, drains and latches of cluster " + c.Name
			e.UntilLogged(s, mention)
			assert.Len(e.T, logLines(s, mention), 1)
		}
	}

	for _, c := range e.Both {
		e.Must(c.ApplyCRDs(e.T.Context()))
	}
	rules := ownKind(v1alpha1.FailoverPolicyKind, "governed", "hosts: ["+governed.Name+"], priority: [["+e.Two.Name+"]]") +
		"---\n" + ownKind(v1alpha1.DrainKind, "drained", "hosts: ["+drained.Name+"], group: "+e.Two.Name)
	kubectlInBoth(e, rules, "create", "-f", "-")
	untilKindsRead(e, plain.Name, "drains,latches,policies")
	untilActiveGroupsAre(e, governed, e.Two)
	untilActiveGroupsAre(e, drained, e.One)
}
