package route

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// HostClaim is a Route's claim to a host, or that of an object whose Route is lost.
type HostClaim struct {
	types.NamespacedName
	Host string
	// Prefix is empty if the Route is lost.
	Prefix  string
	Created time.Time
	// Served says that an object for this host exists already.
	Served bool
}

// Overlap reports whether two hosts are the same, or one is the other's wildcard.
func Overlap(a, b string) bool { return a == b || a == WildcardOf(b) || b == WildcardOf(a) }

// Beats reports whether the other claim has to give way. A namespace may divide a host by paths, and other namespaces get no part of it.
//
// The older claim wins, except that a host stays where it is served. So nobody takes a site by changing the host of an older Route,
// and the order in which Routes are restored does not matter.
func (c HostClaim) Beats(other HostClaim) bool {
	switch {
	case c.NamespacedName == other.NamespacedName, !Overlap(c.Host, other.Host), c.Namespace == other.Namespace && (c.Host != other.Host || c.Prefix != other.Prefix):
		return false
	case c.Served != other.Served:
		return c.Served
	}
	return cmp.Or(c.Created.Compare(other.Created), cmp.Compare(c.String(), other.String())) < 0
}

// ClaimsDomain reports whether a wildcard would take the generated hosts of all namespaces.
func ClaimsDomain(host, domain string) bool {
	suffix, wildcard := strings.CutPrefix(host, "*")
	return wildcard && strings.HasSuffix("."+domain, suffix)
}
