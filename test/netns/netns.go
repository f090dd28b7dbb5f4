// Package netns gives a program a network namespace of its own, which has only
// loopback and has port 53 free, and a firewall in it.
package netns

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// outerVariable names the namespace that Enter left.
const outerVariable = "ACTIVEGROUPS_OUTER_NETNS"

func current() (string, error) { return os.Readlink("/proc/self/ns/net") }

// Inside reports whether this program was started by Enter.
func Inside() bool {
	outer := os.Getenv(outerVariable)
	namespace, err := current()
	return err == nil && outer != "" && namespace != outer
}

// Enter starts this program again in a new namespace, in place of this process. It returns only if that fails.
func Enter() error {
	outer, err := current()
	if err != nil {
		return err
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	options := []string{"unshare", "--net"}
	if os.Geteuid() != 0 {
		options = append(options, "--map-root-user")
	}
	// Debian keeps ip, nft and the resolvers in a directory that is only on root's path.
	script := []string{"sh", "-c", `PATH=$PATH:/usr/sbin && ip link set lo up && exec "$@"`, "sh"}
	err = syscall.Exec(unshare, slices.Concat(options, script, os.Args), append(os.Environ(), outerVariable+"="+outer))
	return fmt.Errorf("entering a network namespace: %w", err)
}
