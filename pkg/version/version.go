// Package version tells which release a binary is.
package version

import "runtime/debug"

// release is set by the linker.
var release string

// Get returns the release, or else the module version that the go command recorded.
func Get() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
