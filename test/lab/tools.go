package lab

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

type tools struct{ etcd, apiserver, kubectl, operator, policyController, coredns, crds, policyCRDs string }

// Root returns the checkout that holds the working directory.
var Root = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "plugin.cfg")); err == nil {
			return dir
		}
	}
	return "."
})

// Bin returns the path of a file that make puts in bin/.
func Bin(name string) string { return filepath.Join(Root(), "bin", name) }

// Make runs make in the checkout, so that a bare `go test` also has what it needs.
func Make(targets ...string) error {
	cmd := exec.Command("make", append([]string{"--no-print-directory", "-C", Root()}, targets...)...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	return cmd.Run()
}

func findTools() (tools, error) {
	assets := cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), Bin("kube/bin"))
	t := tools{
		etcd:      filepath.Join(assets, "etcd"),
		apiserver: filepath.Join(assets, "kube-apiserver"),
		kubectl:   filepath.Join(assets, "kubectl"),
		operator:  Bin("dns-operator"),
		coredns:   Bin("coredns"),
		crds:      Bin("crds"),

		policyController: Bin("policy-controller"),
		policyCRDs:       Bin("policy-crds"),
	}
	if _, err := os.Stat(t.kubectl); err != nil {
		if onPath, err := exec.LookPath("kubectl"); err == nil {
			t.kubectl = onPath
		}
	}
	var errs []error
	for _, path := range []string{t.etcd, t.apiserver, t.kubectl, t.operator, t.policyController, t.coredns, t.crds, t.policyCRDs} {
		if _, err := os.Stat(path); err != nil {
			errs = append(errs, fmt.Errorf("%s is missing: run `make lab-tools`, or correct KUBEBUILDER_ASSETS", path))
		}
	}
	return t, errors.Join(errs...)
}

// Kubectl returns the path of the lab's kubectl.
func (l *Lab) Kubectl() string { return l.tools.kubectl }
