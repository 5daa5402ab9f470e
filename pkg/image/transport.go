package image

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"syscall"
	"time"
)

// maxRetryAfter keeps one odd answer from silencing a registry for days.
const maxRetryAfter = time.Hour

// guardedTransport enforces the Policy on every request. It checks the IP address that is dialled, which defeats DNS rebinding.
type guardedTransport struct {
	policy                    Policy
	encrypted, plain, proxied *http.Transport
}

func newTransport(policy Policy, roots *x509.CertPool) *guardedTransport {
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	direct := func(encrypted bool) *http.Transport {
		t := base.Clone()
		t.Proxy = nil
		t.DialContext = func(ctx context.Context, network, host string) (net.Conn, error) {
			dialer := net.Dialer{Timeout: lookupTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
				address, err := netip.ParseAddrPort(resolved)
				if err != nil {
					return err
				}
				return policy.checkAddress(host, address.Addr(), encrypted)
			}}
			return dialer.DialContext(ctx, network, host)
		}
		return t
	}
	return &guardedTransport{policy: policy, encrypted: direct(true), plain: direct(false), proxied: base}
}

func (t *guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	route, err := t.route(request)
	if err != nil {
		return nil, err
	}
	response, err := route.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusTooManyRequests {
		return response, err
	}
	defer response.Body.Close()
	return nil, &Failure{Reason: Throttled, Message: "the registry answered 429 Too Many Requests", RetryAt: retryAfter(response.Header.Get("Retry-After"), time.Now())}
}

func (t *guardedTransport) route(request *http.Request) (*http.Transport, error) {
	encrypted := request.URL.Scheme == "https"
	proxy, err := t.proxied.Proxy(request)
	switch {
	case err != nil:
		return nil, err
	case proxy == nil && encrypted:
		return t.encrypted, nil
	case proxy == nil:
		return t.plain, nil
	}
	// The proxy dials, so check the addresses that the name resolves to here. Behind a proxy, a public name often resolves to none.
	addresses, _ := net.DefaultResolver.LookupNetIP(request.Context(), "ip", request.URL.Hostname())
	if len(addresses) == 0 && !encrypted && !t.policy.lists(request.URL.Host) {
		return nil, errPlainHTTP
	}
	for _, address := range addresses {
		if err := t.policy.checkAddress(request.URL.Host, address, encrypted); err != nil {
			return nil, err
		}
	}
	return t.proxied, nil
}

// retryAfter is zero if the registry named no time.
func retryAfter(header string, now time.Time) time.Time {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return now.Add(min(time.Duration(seconds)*time.Second, maxRetryAfter))
	}
	if date, err := http.ParseTime(header); err == nil {
		return now.Add(min(date.Sub(now), maxRetryAfter))
	}
	return time.Time{}
}
