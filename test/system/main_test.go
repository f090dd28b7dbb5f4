// Package system has the tests that need root or system packages. They run in a
// network namespace of their own, which has port 53 free and only loopback.
package system

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
	"example.com/coredns-activegroups/test/netns"
)

type env = labtest.Env

func TestMain(m *testing.M) {
	if netns.Inside() {
		os.Exit(m.Run())
	}
	fmt.Fprintln(os.Stderr, "system tests (which need root, and build/install-system.sh):", rerunInNamespace())
	os.Exit(1)
}

// These take turns at the port, beside the tests that do not need it.
func TestOnPort53(t *testing.T) {
	t.Parallel()
	t.Run("the server as it is deployed", testDeployedServer)
	t.Run("a migration keeps a pod ready", testMigration)
	t.Run("the quickstart", testQuickstart)
	t.Run("check leads through an install", testCheckLeadsTheWay)
	t.Run("the image", testImage)
	t.Run("a real resolver is not stranded", testResolverIsNotStranded)
	t.Run("one primary through every partition", testPartitions)
	t.Run("an incident through a promotion", testIncident)
	t.Run("a whole signed zone through a validating resolver", testSignedZone)
}

// rerunInNamespace returns only if it fails.
func rerunInNamespace() error {
	if os.Geteuid() != 0 {
		return errors.New("this user is not root")
	}
	// Building may download, so it comes before the namespace.
	if err := lab.Make("lab-tools"); err != nil {
		return err
	}
	return netns.Enter()
}
