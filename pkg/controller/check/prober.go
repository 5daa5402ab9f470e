package check

import (
	"context"
	"crypto/tls"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
)

// probesInAll bounds the memory of the answers that are being read. Each namespace gets perNamespace of them.
const probesInAll = 256

// Prober sends the requests of HTTP checks.
type Prober struct {
	transport   *http.Transport
	ofNamespace *tenantlimit.Semaphores[string]
	all         *semaphore.Weighted
}

// NewProber returns a Prober that, like a kubelet, uses no proxy, keeps no connection and verifies no certificate.
func NewProber() *Prober {
	return &Prober{
		transport: &http.Transport{
			DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10,
			TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		},
		ofNamespace: tenantlimit.NewSemaphores[string](perNamespace), all: semaphore.NewWeighted(probesInAll),
	}
}

// Probe starts the timeout once it is the namespace's turn.
func (p *Prober) Probe(namespace string, request *http.Request, timeout time.Duration, read func(*http.Response) error) error {
	release, acquired := p.ofNamespace.Acquire(request.Context(), namespace)
	if !acquired {
		return request.Context().Err()
	}
	defer release()
	if err := p.all.Acquire(request.Context(), 1); err != nil {
		return err
	}
	defer p.all.Release(1)

	ctx, cancel := context.WithTimeout(request.Context(), timeout)
	defer cancel()
	response, err := p.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return read(response)
}
