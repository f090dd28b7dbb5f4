package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "example.com/coredns-activegroups/"

// allowed has every package of this module, of CoreDNS and of Prometheus that the
// command line may link. None of them serves, registers a metric or keeps state for the process.
var allowed = []string{
	module + "cmd/kubectl-activegroups",
	module + "internal/buildversion",
	module + "internal/kubectl/cli",
	module + "internal/kubectl/diagnose",
	module + "internal/kubectl/drill",
	module + "internal/kubectl/fleet",
	module + "internal/kubectl/peering",
	module + "internal/kubectl/roles",
	module + "internal/kubectl/saved",
	module + "internal/kubectl/views",

	// The pure rule that chooses among groups, for previews, and what package report needs. The model is not among them.
	module + "internal/object",
	module + "internal/failover/decide",
	module + "internal/failover/health",
	module + "internal/failover/policy",
	module + "internal/failover/result",
	module + "internal/deadline",
	module + "internal/wording",
	module + "internal/dnsutil",
	module + "internal/object/rdata",
	module + "internal/zone/steering",

	// A drill makes the same requests as the name servers.
	module + "internal/failover/check",

	// The formats that it shares with the servers.
	module + "internal/config",
	module + "internal/view/report",
	module + "api/v1alpha1",
	module + "internal/infoblox/proposal",
	"github.com/coredns/caddy/caddyfile",

	// The Kubernetes client.
	module + "internal/kube",
}

func mayBeServerCode(path string) bool {
	return strings.HasPrefix(path, module) ||
		strings.HasPrefix(path, "github.com/coredns/") ||
		strings.HasPrefix(path, "github.com/prometheus/")
}

func TestNoServerCodeIsLinked(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", ".")
	list.Stderr = t.Output()
	out, err := list.Output()
	require.NoError(t, err)
	linked := strings.Fields(string(out))
	require.Contains(t, linked, module+"internal/kubectl/cli")

	for _, path := range linked {
		if mayBeServerCode(path) && !slices.Contains(allowed, path) {
			t.Errorf("the command line links %s; move what it needs from there to a leaf package", path)
		}
	}
}

// Compiling for another system takes minutes, so this looks only for what would break it.
func TestNothingTiesTheCommandLineToLinux(t *testing.T) {
	const imports = `{{if and .Module .Module.Main}}{{range .Imports}}{{$.ImportPath}} {{.}}{{"\n"}}{{end}}{{end}}`
	// Every system's syscall has SIGTERM, RawConn and ECONNREFUSED, which is all that these take from it.
	portable := []string{module + "cmd/kubectl-activegroups syscall", module + "internal/failover/check syscall"}
	for system, foreign := range map[string]string{"darwin": "golang.org/x/sys/windows", "windows": "golang.org/x/sys/unix"} {
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", imports, ".")
		list.Env = append(list.Environ(), "GOOS="+system, "GOARCH=amd64", "CGO_ENABLED=0")
		list.Stderr = t.Output()
		out, err := list.Output()
		require.NoError(t, err, system)
		lines := strings.Split(string(out), "\n")
		require.Subset(t, lines, portable)

		for _, line := range lines {
			importer, imported, _ := strings.Cut(line, " ")
			if (imported == "syscall" || imported == foreign) && !slices.Contains(portable, line) {
				t.Errorf("on %s, %s imports %s; put its use into a file for the systems that have it", system, importer, imported)
			}
		}
	}
}
