// Package localaddress recognizes the addresses to which the server never connects at a tenant's request.
package localaddress

import (
	"net/netip"
	"slices"
)

// cloudMetadata has the metadata services that are not at a link-local address.
var cloudMetadata = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("100.100.100.200")}

// Is reports whether the address leads to the server's own pod or node: loopback, link-local, multicast, or a cloud's metadata service.
func Is(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return !address.IsGlobalUnicast() || slices.Contains(cloudMetadata, address)
}
