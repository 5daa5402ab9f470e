package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/localaddress"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// DefaultAllowed are the hosts of Slack's incoming webhooks, and of the workflows and connectors of Teams.
var DefaultAllowed = []string{"hooks.slack.com", "*.api.powerplatform.com", "*.logic.azure.com", "*.webhook.office.com"}

const (
	sendTimeout    = 10 * time.Second
	maxAnswerBytes = 512
)

// Sender posts events. It follows no redirect, which could lead to an address that is not allowed.
type Sender struct {
	// allowed has HOST, HOST:PORT, *.DOMAIN or *.
	allowed []string
	// anywhere is for the addresses that the operator has named. guarded connects to no local address.
	anywhere, guarded *http.Client
}

// NewSender takes the hosts that teams may name, and the CAs to trust.
func NewSender(allowed []string, roots *x509.CertPool) *Sender {
	client := func(control func(network, address string, _ syscall.RawConn) error) *http.Client {
		return &http.Client{
			Timeout: sendTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Control: control}).DialContext, TLSClientConfig: &tls.Config{RootCAs: roots},
				MaxIdleConns: 32, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 32 << 10,
			},
		}
	}
	return &Sender{allowed: allowed, anywhere: client(nil), guarded: client(func(_, address string, _ syscall.RawConn) error {
		if parsed, err := netip.ParseAddrPort(address); err != nil || localaddress.Is(parsed.Addr()) {
			return errLocal
		}
		return nil
	})}
}

var (
	errNotAllowed = errors.New("the host of its url is not among those of the chart value notifications.allowed")
	errLocal      = errors.New("its url leads to a loopback or link-local address, which notifications.allowed has to name")
)

// clientFor returns an error if a team may not use the address.
func (s *Sender) clientFor(to Receiver, address *url.URL) (*http.Client, error) {
	host := strings.ToLower(address.Hostname())
	withPort := net.JoinHostPort(host, cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme]))
	if to.OfPolicy || slices.Contains(s.allowed, host) || slices.Contains(s.allowed, withPort) {
		return s.anywhere, nil
	}
	for _, entry := range s.allowed {
		if suffix, wildcard := strings.CutPrefix(entry, "*"); wildcard && (strings.HasSuffix(host, suffix) || strings.HasSuffix(withPort, suffix)) {
			return s.guarded, nil
		}
	}
	return nil, errNotAllowed
}

// Answer is what a receiver has said.
type Answer struct {
	// Status is empty if nothing was sent.
	Status string
	// Body may repeat the URL, so it is only for those who may read the Secret.
	Body       string
	RetryAfter time.Duration
}

// Send makes one attempt. Its error is fit for an event and a log, and tells nothing of the address.
func (s *Sender) Send(ctx context.Context, event Event, to Receiver, secret *corev1.Secret) (Answer, error) {
	format, known := formats[to.Format]
	if !known {
		return Answer{}, fmt.Errorf("its label %s must be one of %v", extension.NotifyLabel, slices.Sorted(maps.Keys(formats)))
	}
	endpoint, err := ReadEndpoint(secret)
	if err != nil {
		return Answer{}, err
	}
	client, refusal := s.clientFor(to, endpoint.url)
	m, err := format.encode(event, endpoint, time.Now())
	if err = cmp.Or(refusal, err); err != nil {
		return Answer{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.url.String(), bytes.NewReader(m.body))
	if err != nil {
		return Answer{}, withoutAddress(err)
	}
	request.Header = m.header
	request.Header.Set("User-Agent", version.Component+"/"+version.Get())
	response, err := client.Do(request)
	if err != nil {
		return Answer{}, withoutAddress(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // The status decides.
	answer := Answer{
		Status: strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode))),
		Body:   revision.OneLine(string(body)), RetryAfter: retryAfter(response.Header.Get("Retry-After")),
	}
	if response.StatusCode/100 != 2 {
		return answer, errors.New("the receiver answers " + answer.Status)
	}
	return answer, nil
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}

// withoutAddress replaces the library's error, which has the URL or the host.
func withoutAddress(err error) error {
	switch {
	case errors.Is(err, errLocal):
		return errLocal
	case errors.As(err, new(*net.DNSError)):
		return errors.New("the host of its url cannot be resolved")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("the receiver's certificate is not trusted; the chart value notifications.caSecret adds a CA")
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("the receiver refuses the connection")
	case os.IsTimeout(err):
		return fmt.Errorf("the receiver does not answer within %s", sendTimeout)
	}
	return errors.New("the connection to the receiver has failed")
}

// ValidateAllowed checks one entry of the hosts that teams may name.
func ValidateAllowed(entry string) error {
	host, _, err := net.SplitHostPort(entry)
	if err != nil {
		host = entry
	}
	if entry == "*" || net.ParseIP(host) != nil || len(utilvalidation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) == 0 && !strings.Contains(entry, "/") {
		return nil
	}
	return fmt.Errorf("must have HOST, HOST:PORT, *.DOMAIN or * in lower case, and not %q", entry)
}

// TrialResult is one line of the answer to `kubectl dc notify test`.
type TrialResult struct {
	Receiver
	// Skipped says that the user may not read the Secret.
	Skipped bool   `json:"skipped,omitempty"`
	Answer  string `json:"answer,omitempty"`
	Error   string `json:"error,omitempty"`
}
