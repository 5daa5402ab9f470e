package image

import (
	"net/netip"
	"testing"
	"time"
)

func TestAddressRule(t *testing.T) {
	policy := Policy{Allowed: []string{"*", "localhost:5000", "*.corp.example"}}
	for _, c := range []struct {
		host, address   string
		https, plainToo bool
	}{
		{"quay.example:443", "203.0.113.7", true, false},
		{"registry.svc:5000", "10.1.2.3", true, true},
		{"registry.svc:5000", "fd12::1", true, true},
		{"a.corp.example:80", "203.0.113.7", true, true},
		{"evilcorp.example:80", "203.0.113.7", true, false},
		{"localhost:5000", "127.0.0.1", true, true},
		{"localhost:2379", "127.0.0.1", false, false},
		{"rebound.example:443", "127.8.8.8", false, false},
		{"rebound.example:443", "::1", false, false},
		{"rebound.example:443", "::ffff:127.0.0.1", false, false},
		{"rebound.example:443", "0.0.0.0", false, false},
		{"token.example:443", "169.254.169.254", false, false},
		{"token.example:443", "fe80::1%eth0", false, false},
		{"token.example:443", "fd00:ec2::254", false, false},
	} {
		for encrypted, want := range map[bool]bool{true: c.https, false: c.plainToo} {
			if err := policy.checkAddress(c.host, netip.MustParseAddr(c.address), encrypted); (err == nil) != want {
				t.Errorf("%s at %s, encrypted %t: %v", c.host, c.address, encrypted, err)
			}
		}
	}
}

func TestAllowedRegistries(t *testing.T) {
	policy := Policy{Allowed: []string{"docker.io", "*.corp.example", "quay.example:8443"}}
	for registry, want := range map[string]bool{
		"index.docker.io": true, "a.b.corp.example": true, "quay.example:8443": true, "quay.example": false, "corp.example.evil": false,
	} {
		if err := policy.checkRegistry(registry); (err == nil) != want {
			t.Errorf("%s: %v", registry, err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Time{
		"7": now.Add(7 * time.Second), "Tue, 01 Jan 2030 00:01:00 GMT": now.Add(time.Minute), "999999": now.Add(time.Hour), "soon": {}, "": {},
	} {
		if got := retryAfter(header, now); !got.Equal(want) {
			t.Errorf("%q gives %v, want %v", header, got, want)
		}
	}
}
