package system

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
	"example.com/coredns-activegroups/test/resolvers"
)

// operatorObjects is what the DNS Operator's own install has, as far as the steps touch it.
const operatorObjects = `{apiVersion: v1, kind: ConfigMap, metadata: {name: dns-operator-controller-env, namespace: kuadrant-system}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: dns-operator-controller-manager, namespace: kuadrant-system},
 spec: {selector: {matchLabels: {app: operator}}, template: {metadata: {labels: {app: operator}}, spec: {containers: [{name: manager, image: operator}]}}}}`

// newcomer has two clusters with Kuadrant and a Gateway, a clone, and nothing else of ours.
type newcomer struct {
	*env
	// generations has that of each cluster's operator's Deployment when the operator was last started.
	generations map[*lab.Cluster]int64
	hasServer   map[*lab.Cluster]bool
}

func startNewcomer(t *testing.T) newcomer {
	e := labtest.Start(t, lab.Options{NoServers: true, NoOperators: true, Policies: true, AppPort: 80})
	n := newcomer{env: e, generations: map[*lab.Cluster]int64{}, hasServer: map[*lab.Cluster]bool{}}
	for _, c := range e.Both {
		for _, args := range [][]string{
			{"delete", "-k", lab.Chart() + "/crds"},
			{"delete", "-k", lab.Chart() + "/base/rbac"},
			{"apply", "-f", lab.Chart() + "/examples/two-clusters/common/gateway.yaml", "-f", "-"},
		} {
			_, err := c.Kubectl(t.Context(), operatorObjects, args...)
			e.Must(err)
		}
		e.Must(c.SetGatewayAddresses(c.Gateway))
		e.Must(c.SetRoutes(1))
	}
	e.Must(resolvers.StartParent(t.Context(), e.Lab))
	unbound, err := resolvers.StartUnbound(t.Context(), e.Lab)
	e.Must(err)
	_, err = e.WriteFile("clone/resolv.conf", "nameserver "+strings.TrimSuffix(unbound.Address, ":53")+"\n")
	e.Must(err)
	e.Must(os.Symlink(lab.Chart(), e.Dir+"/clone/deploy"))

	// The steps change the current context, so the user has a kubeconfig of their own.
	merge := exec.CommandContext(t.Context(), e.Kubectl(), "config", "view", "--flatten")
	merge.Env = []string{"KUBECONFIG=" + e.One.Kubeconfig + ":" + e.Two.Kubeconfig}
	kubeconfig, err := merge.Output()
	e.Must(err)
	_, err = e.WriteFile("clone/.kube/config", string(kubeconfig))
	e.Must(err)
	n.runPods()
	return n
}

// try runs commands in a shell whose resolver is Unbound, and returns their standard output.
func (n newcomer) try(script string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(n.T.Context(), "unshare", "--mount", "sh", "-ec", "mount --bind resolv.conf /etc/resolv.conf\n"+script)
	path := []string{lab.Bin(""), lab.Bin("helm/bin"), filepath.Dir(n.Kubectl()), os.Getenv("PATH")}
	cmd.Dir, cmd.Stderr = n.Dir+"/clone", &stderr
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=" + strings.Join(path, ":")}
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", script, err, output, &stderr)
	}
	return string(output), err
}

func (n newcomer) run(script string) string {
	n.T.Helper()
	output, err := n.try(script)
	n.Must(err)
	n.runPods()
	return output
}

// runPods does what the kubelets and the load balancers would.
func (n newcomer) runPods() {
	for i, c := range n.Both {
		address := fmt.Sprintf("127.0.%d.53", i+1)
		n.runOperator(c, address)
		var config corev1.ConfigMap
		if !n.hasServer[c] && c.Call(http.MethodGet, "/api/v1/namespaces/kuadrant-coredns/configmaps/kuadrant-coredns", nil, &config) == nil {
			n.runServer(c, config.Data["Corefile"], address)
		}
	}
}

func (n newcomer) runOperator(c *lab.Cluster, serviceAddress string) {
	var deployment appsv1.Deployment
	var settings corev1.ConfigMap
	n.Must(c.Call(http.MethodGet, "/apis/apps/v1/namespaces/kuadrant-system/deployments/dns-operator-controller-manager", nil, &deployment))
	if deployment.Generation == n.generations[c] {
		return
	}
	n.generations[c] = deployment.Generation
	n.Must(c.Call(http.MethodGet, "/api/v1/namespaces/kuadrant-system/configmaps/dns-operator-controller-env", nil, &settings))
	n.Must(c.RestartBareOperator(n.T.Context(), settings.Data, serviceAddress+" kuadrant-coredns.kuadrant-coredns.svc\n"))
}

var statusLine = regexp.MustCompile(`status \S+`)

func (n newcomer) runServer(c *lab.Cluster, corefile, address string) {
	n.hasServer[c] = true
	n.Must(c.RenewCredentials(c, lab.LongLived))
	s := c.Server
	s.Address, s.StatusAddress = address+":53", address+":8282"
	onLoopback := strings.NewReplacer("bind 127.0.0.1", "bind "+address, "198.51.100.53", "127.0.1.53", "203.0.113.53", "127.0.2.53")
	corefile = onLoopback.Replace(n.OutsideAPod(corefile, "53", c.CredentialsFile(c)))
	s.Corefile.Whole, s.Env = statusLine.ReplaceAllString(corefile, "status "+s.StatusAddress), []string{"ACTIVEGROUPS_CLUSTER=" + c.Name}
	n.Must(s.Launch())
	n.UntilLogged(s, "Cluster "+c.Name+" is in sight")
	n.Must(c.AddServerPod(n.T.Context()))
	n.Must(c.Patch("/api/v1/namespaces/kuadrant-coredns/services/kuadrant-coredns/status", `{"status":{"loadBalancer":{"ingress":[{"ip":%q}]}}}`, address))
}

var shellBlock = regexp.MustCompile("(?ms)^( +)```sh\n(.*?)^ +```")

func quickstartSteps(t *testing.T) (steps []string) {
	for _, block := range shellBlock.FindAllStringSubmatch(readRepo(t, "docs/quickstart.md"), -1) {
		steps = append(steps, regexp.MustCompile("(?m)^"+block[1]).ReplaceAllString(block[2], ""))
	}
	require.Len(t, steps, 10)
	return steps
}

func testQuickstart(t *testing.T) {
	n := startNewcomer(t)
	for _, step := range quickstartSteps(t) {
		if step == "kubectl activegroups check\n" {
			n.Until(func() error { _, err := n.try(step); return err })
		}
		output := n.run(step)
		if strings.HasPrefix(step, "dig") {
			assert.Regexp(t, `(?m)^`+n.Two.Gateway+"\nHOST", output)
			assert.NotRegexp(t, `(?m)^`+n.One.Gateway, output)
		}
	}
	n.UntilSettled(lab.ExampleHost, n.Both...)
	n.Two.App.Fail(lab.ExampleHost)
	n.UntilSettled(lab.ExampleHost, n.One)
}

// testCheckLeadsTheWay has only the required values, so its zone names no name server.
func testCheckLeadsTheWay(t *testing.T) {
	n := startNewcomer(t)
	n.run(quickstartSteps(t)[0])
	n.run(`echo '{zone: k.example.com, image: {repository: registry.example.com/coredns-activegroups}}' >values.yaml`)

	var taken []string
	n.Until(func() error {
		var found struct{ Findings []report.Finding }
		output, err := n.try("kubectl activegroups check -o json")
		n.Must(json.Unmarshal([]byte(output), &found))
		// The last step's records take a moment to appear.
		if len(found.Findings) > 0 && found.Findings[0].Command != "" {
			if next := found.Findings[0].Check + " " + found.Findings[0].Cluster; !slices.Contains(taken, next) {
				taken = append(taken, next)
				n.run(found.Findings[0].Command)
			}
		}
		return err
	})
	assert.Equal(t, []string{
		"no-name-server demo-01", "no-name-server demo-02", "missing-peer demo-01", "no-group demo-01", "no-group demo-02",
		"no-cluster-secret demo-01", "no-cluster-secret demo-02", "no-provider-secret demo-01", "no-provider-secret demo-02",
		"no-host demo-01", "no-host demo-02",
	}, taken)

	n.UntilSettled(lab.ExampleHost, n.Both...)
	bind, err := resolvers.StartBIND(t.Context(), n.Lab)
	n.Must(err)
	n.One.App.Fail(lab.ExampleHost)
	n.Until(func() error {
		viaBIND, err := resolvers.Lookup(bind.Address, lab.ExampleHost)
		n.Must(err)
		if viaUnbound := n.run("dig +short " + lab.ExampleHost); viaUnbound != n.Two.Gateway+"\n" || viaBIND.A.String() != n.Two.Gateway {
			return fmt.Errorf("Unbound gives %s and BIND %s", viaUnbound, viaBIND.A)
		}
		return nil
	})
}
