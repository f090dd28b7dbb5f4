package check

import (
	"fmt"
	"net/netip"
)

// awsMetadata is the one cloud metadata address outside the link-local ranges.
var awsMetadata = netip.MustParseAddr("fd00:ec2::254")

// guard refuses the addresses that no gateway has. Probes come from other
// clusters, and must not be able to point us at a node's metadata service.
func guard(address netip.Addr) error {
	address = address.Unmap().WithZone("")
	switch {
	case address.IsMulticast(), address == netip.AddrFrom4([4]byte{255, 255, 255, 255}):
		return fmt.Errorf("%s is a multicast or broadcast address", address)
	case address.IsLinkLocalUnicast(), address == awsMetadata:
		return fmt.Errorf("%s is a link-local or metadata address", address)
	case !address.IsValid(), address.IsUnspecified():
		return fmt.Errorf("%s is no host's address", address)
	}
	return nil
}

// guardSocket applies guard to the address that a socket is about to connect to.
// Neither a host name nor a redirect can get round it there.
func guardSocket(address string) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return guard(target.Addr())
}
