package check

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
)

// The guard is a pure function: nothing here dials these addresses.
func TestGuard(t *testing.T) {
	for _, refused := range []string{
		"169.254.169.254", "::ffff:169.254.169.254", "fe80::1", "fe80::1%eth0", "fd00:ec2::254",
		"224.0.0.1", "239.1.1.1", "ff02::1", "255.255.255.255", "0.0.0.0", "::",
	} {
		require.Error(t, guard(netip.MustParseAddr(refused)), refused)
	}
	for _, allowed := range []string{"192.0.2.1", "2001:db8::1", "127.0.0.1", "10.0.0.1", "fd00::1"} {
		require.NoError(t, guard(netip.MustParseAddr(allowed)), allowed)
	}
}
