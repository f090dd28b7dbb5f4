// Package system has the tests that need root or system packages. They run in a
// network namespace of their own, which has port 53 free and only loopback.
package system

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const insideVariable = "ACTIVEGROUPS_TEST_NETNS"

type env = labtest.Env

func TestMain(m *testing.M) {
	if os.Getenv(insideVariable) != "" {
		os.Exit(m.Run())
	}
	// Building may download, so it comes before the namespace.
	err := lab.Make("lab-tools")
	if err == nil {
		err = rerunInNamespace()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "system tests (which need root, and build/install-system.sh):", err)
		os.Exit(1)
	}
}

func rerunInNamespace() error {
	cmd := exec.Command("sh", append([]string{"-c", `ip link set lo up && exec "$@"`, "sh"}, os.Args...)...)
	cmd.Env = append(os.Environ(), insideVariable+"=1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	return cmd.Run()
}
