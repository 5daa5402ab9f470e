package image

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// connectPatience is how long port 443 may stay silent before port 80 is tried. A Service drops packets to a port that it lacks.
	connectPatience = 2 * time.Second
	// These say how long it is cached that a registry speaks TLS, and that it does not.
	tlsMemory   = 24 * time.Hour
	plainMemory = 5 * time.Minute
)

// usesPlainHTTP is true only for a registry that does not speak TLS: not for a slow one, and not for one with a bad certificate.
// The transport's policy still decides whether its address may be reached in the clear.
func (c *Client) usesPlainHTTP(ctx context.Context, registry string) bool {
	if plain, known := c.plainHTTP.Get(registry); known {
		return plain.(bool)
	}
	attempt, cancel := context.WithCancel(ctx)
	defer cancel()
	// Without a port, HTTP is at another port than HTTPS.
	_, _, noPort := net.SplitHostPort(registry)
	var connected atomic.Bool
	if noPort != nil {
		defer time.AfterFunc(connectPatience, func() {
			if !connected.Load() {
				cancel()
			}
		}).Stop()
	}
	_, err := c.ping(httptrace.WithClientTrace(attempt, &httptrace.ClientTrace{TLSHandshakeStart: func() { connected.Store(true) }}), "https", registry)

	plain := errors.As(err, new(tls.RecordHeaderError))
	switch hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET); {
	case plain:
	case err == nil || explain(err).Reason == Throttled || errors.As(err, new(*tls.CertificateVerificationError)):
		c.plainHTTP.Set(registry, false, tlsMemory)
	case noPort != nil && !connected.Load() || noPort == nil && hungUp:
		status, _ := c.ping(ctx, "http", registry)
		plain = status == http.StatusOK || status == http.StatusUnauthorized
	}
	if plain {
		c.plainHTTP.Set(registry, true, plainMemory)
	}
	return plain
}

// noteScheme drops the cached scheme of a registry if it may have caused the error.
func (c *Client) noteScheme(route *registryRoute, err error) {
	if failure := explain(err); failure != nil && failure.Reason == Unavailable && (route.plain || errors.As(err, new(tls.RecordHeaderError)) || errors.Is(err, http.ErrSchemeMismatch)) {
		c.plainHTTP.Delete(route.registry)
	}
}

// ping sends no login and follows no redirect.
func (c *Client) ping(ctx context.Context, scheme, registry string) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://"+registry+"/v2/", nil)
	if err != nil {
		return 0, err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
