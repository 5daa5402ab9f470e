package image

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/dc-apiserver/dc-apiserver/pkg/limits/localaddress"
)

// Policy limits the addresses that the server connects to. Tenants choose the registries, and the server can reach more than they can.
type Policy struct {
	// Allowed lists registries as HOST, HOST:PORT or *.DOMAIN. If it is empty or has "*", others may be used too.
	Allowed []string
}

// policyError is safe to show to users.
type policyError string

func (e policyError) Error() string { return string(e) }

func (p Policy) checkRegistry(registry string) error {
	if len(p.Allowed) == 0 || slices.Contains(p.Allowed, "*") || p.lists(registry) {
		return nil
	}
	return policyError(registry + " is not among the server's --allowed-registries")
}

// checkAddress checks one connection: to a registry, its token service or the target of a redirect.
func (p Policy) checkAddress(host string, address netip.Addr, encrypted bool) error {
	address = address.Unmap().WithZone("")
	switch {
	case p.lists(host):
		return nil
	case localaddress.Is(address):
		return policyError(host + " is a loopback or link-local address, and is not among the server's --allowed-registries")
	case !encrypted && !address.IsPrivate():
		return errPlainHTTP
	}
	return nil
}

var errPlainHTTP = errors.New("plain HTTP is only for private addresses and for the server's --allowed-registries")

// lists reports whether Allowed has HOST or HOST:PORT. An entry without a port matches ports 80 and 443.
func (p Policy) lists(host string) bool {
	return slices.ContainsFunc(p.Allowed, func(entry string) bool {
		return entry != "*" && sameHost(entry, host)
	})
}

// sameHost compares a host with a pattern that may start with "*.".
func sameHost(pattern, host string) bool {
	plain := func(host string) string {
		host = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(host), ":443"), ":80")
		if host == "index.docker.io" || host == "registry-1.docker.io" {
			return "docker.io"
		}
		return host
	}
	if domain, wild := strings.CutPrefix(plain(pattern), "*."); wild {
		return strings.HasSuffix(plain(host), "."+domain)
	}
	return plain(pattern) == plain(host)
}
