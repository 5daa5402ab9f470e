package image

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
)

// Reason is the kind of a failure, as conditions and metrics name it.
type Reason string

// The ways in which a request to a registry fails.
const (
	NotConfigured Reason = "RegistryNotConfigured"
	NotAllowed    Reason = "RegistryNotAllowed"
	NotFound      Reason = "TagNotFound"
	Unauthorized  Reason = "Unauthorized"
	Throttled     Reason = "TooManyRequests"
	Unavailable   Reason = "RegistryUnavailable"
)

// Failure is an error that is safe to show to tenants: it has no credentials, and no text from the registry's response.
type Failure struct {
	Reason  Reason
	Message string
	// RetryAt is the earliest time for another try that the registry has named.
	RetryAt time.Time
}

func (f *Failure) Error() string { return f.Message }

func explain(err error) *Failure {
	var (
		known       *Failure
		refused     policyError
		answer      *transport.Error
		unverified  *tls.CertificateVerificationError
		unknownName *net.DNSError
		errno       syscall.Errno
		slow        net.Error
	)
	unavailable := func(message string) *Failure { return &Failure{Reason: Unavailable, Message: message} }
	switch {
	case err == nil:
		return nil
	case errors.As(err, &known):
		return known
	case errors.Is(err, panics.ErrPanicked):
		return unavailable(err.Error())
	case errors.As(err, &refused):
		return &Failure{Reason: NotAllowed, Message: refused.Error()}
	case errors.As(err, &unverified):
		return unavailable("the registry's certificate is not trusted; the server's --registry-ca-file adds a private CA")
	case errors.As(err, &answer):
		return explainStatus(answer.StatusCode)
	case errors.As(err, &unknownName):
		return unavailable("the registry's name does not resolve")
	case errors.Is(err, context.DeadlineExceeded) || errors.As(err, &slow) && slow.Timeout():
		return unavailable("the registry did not answer in time")
	case errors.As(err, &errno):
		return unavailable("the registry cannot be reached: " + errno.Error())
	case errors.As(err, new(*http.MaxBytesError)):
		return unavailable(fmt.Sprintf("the image's manifest is larger than the limit of %d MiB", maxManifestBytes>>20))
	case errors.Is(err, errPlainHTTP):
		return unavailable("the registry does not answer over HTTPS, and " + errPlainHTTP.Error())
	}
	return unavailable("the answer was not a registry's")
}

func explainStatus(code int) *Failure {
	failure := &Failure{Reason: Unavailable, Message: fmt.Sprintf("the registry answered %d %s", code, http.StatusText(code))}
	switch code {
	case http.StatusNotFound:
		failure.Reason = NotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		failure.Reason = Unauthorized
	}
	return failure
}
