// Package version has the name and the release of a binary.
package version

// release is the newest version in CHANGELOG.md. It is a variable so that the linker can replace it, as for a release candidate.
var release = "v0.3.0"

// Get returns the release, such as v1.2.3.
func Get() string { return release }

// Component is the server's name in events, in managed fields and as a user agent. Its leader election Lease has this name too.
const Component = "dc-apiserver"
