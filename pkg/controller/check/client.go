package check

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"
	"golang.org/x/sync/semaphore"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/cabundle"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
)

const (
	timeout = 10 * time.Second
	// perNamespace is how many queries of one namespace may be open.
	perNamespace = 4
	// At most largeAnswers answers over smallAnswerBytes are read at once, and only one for each namespace.
	// That bounds the memory of all namespaces together, and a usual answer never waits for another namespace's.
	smallAnswerBytes = 16 << 10
	largeAnswers     = 8
)

// Options are the operator's settings.
type Options struct {
	// URL serves the namespaces that name no other. Only it gets the token, and what HTTPConfigFile sets.
	URL, TokenFile, HTTPConfigFile string
	CAFile                         string
	// NamespaceLabel is the label by which queries are confined.
	NamespaceLabel string
}

// Client asks each namespace's Prometheus.
type Client struct {
	options    Options
	namespaces corelisters.NamespaceLister
	// operators asks options.URL with its credentials, and others any other address without.
	operators, others http.RoundTripper

	open, largeOfNamespace *tenantlimit.Semaphores[string]
	large                  *semaphore.Weighted
}

// ValidateURL says why a text is not the address of a Prometheus, or returns nil.
func ValidateURL(text string) error {
	if address, err := url.Parse(text); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("must be a URL that starts with http:// or https://")
	}
	return nil
}

// NewClient fails if one of the files cannot be used. It leaves out those that do not exist, because the chart cannot know which keys its Secret has.
func NewClient(options Options, namespaces corelisters.NamespaceLister) (*Client, error) {
	roots, err := cabundle.SystemAnd(options.CAFile)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("--prometheus-ca-file: %w", err)
	}
	operators, err := operatorsTransport(options, roots)
	if err != nil {
		return nil, fmt.Errorf("--prometheus-http-config-file: %w", err)
	}
	others := http.DefaultTransport.(*http.Transport).Clone()
	others.TLSClientConfig = &tls.Config{RootCAs: roots}
	// By default the transport would itself hold megabytes of an answer that waits for its place.
	others.MaxResponseHeaderBytes, others.HTTP2 = smallAnswerBytes, &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10}
	return &Client{
		options: options, namespaces: namespaces, operators: operators, others: others,
		open: tenantlimit.NewSemaphores[string](perNamespace), largeOfNamespace: tenantlimit.NewSemaphores[string](1), large: semaphore.NewWeighted(largeAnswers),
	}, nil
}

// operatorsTransport adds the token and the CAs to what the file of settings leaves open. HTTP/2 stays off, since its buffers cannot be bounded here.
func operatorsTransport(options Options, roots *x509.CertPool) (http.RoundTripper, error) {
	settings, _, err := promconfig.LoadHTTPConfigFile(options.HTTPConfigFile)
	if errors.Is(err, os.ErrNotExist) {
		settings, err = &promconfig.HTTPClientConfig{}, nil
	}
	if err != nil {
		return nil, err
	}
	settings.ProxyFromEnvironment = settings.ProxyURL.URL == nil
	if _, missing := os.Stat(options.TokenFile); missing == nil && settings.Authorization == nil && settings.BasicAuth == nil && settings.OAuth2 == nil {
		settings.Authorization = &promconfig.Authorization{Type: "Bearer", CredentialsFile: options.TokenFile}
	}
	withRoots := func(ctx context.Context, asked *promconfig.TLSConfig, options ...promconfig.TLSConfigOption) (*tls.Config, error) {
		config, err := promconfig.NewTLSConfigWithContext(ctx, asked, options...)
		if err == nil {
			config.RootCAs = cmp.Or(config.RootCAs, roots)
		}
		return config, err
	}
	return promconfig.NewRoundTripperFromConfig(*settings, "prometheus", promconfig.WithNewTLSConfigFunc(withRoots), promconfig.WithHTTP2Disabled())
}

// Query returns the query's value in each series that the namespace may read.
func (c *Client) Query(ctx context.Context, namespace, query string, at time.Time) ([]checks.Sample, error) {
	release, acquired := c.open.Acquire(ctx, namespace)
	if !acquired {
		return nil, ctx.Err()
	}
	defer release()
	asked, err := c.prepare(namespace, query, at)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := send(ctx, http.MethodPost, asked)
	// Some proxies let only GET through.
	if err == nil && slices.Contains([]int{http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented}, response.StatusCode) {
		response.Body.Close()
		response, err = send(ctx, http.MethodGet, asked)
	}
	if err != nil {
		return nil, explain(err)
	}
	defer response.Body.Close()
	return c.read(ctx, namespace, response)
}

// question is a confined query and where it goes.
type question struct {
	endpoint  url.URL
	query     string
	transport http.RoundTripper
}

func (c *Client) prepare(namespace, query string, at time.Time) (asked question, _ error) {
	found, err := c.namespaces.Get(namespace)
	if err != nil {
		return asked, err
	}
	address := cmp.Or(found.Annotations[extension.PrometheusAnnotation], c.options.URL)
	if address == "" {
		return asked, fmt.Errorf("no Prometheus is known: set the chart's prometheus.url, or the namespace's annotation %s", extension.PrometheusAnnotation)
	}
	if err := ValidateURL(address); err != nil {
		return asked, fmt.Errorf("the namespace's annotation %s %w", extension.PrometheusAnnotation, err)
	}
	scope := scopeOf(found)
	if asked.query, err = confine(query, c.options.NamespaceLabel, scope); err != nil {
		return asked, err
	}
	base, _ := url.Parse(address) // ValidateURL has parsed it.
	asked.endpoint = *base.JoinPath("api/v1/query")
	// A tenancy proxy enforces this parameter.
	parameters := base.Query()
	parameters["namespace"] = slices.DeleteFunc(scope, func(name string) bool { return name == everything })
	if !at.IsZero() {
		parameters.Set("time", at.Format(time.RFC3339Nano))
	}
	asked.endpoint.RawQuery = parameters.Encode()
	if asked.transport = c.others; address == c.options.URL {
		asked.transport = c.operators
	}
	return asked, nil
}

func send(ctx context.Context, method string, asked question) (*http.Response, error) {
	form := url.Values{"query": {asked.query}}.Encode()
	if method == http.MethodGet {
		asked.endpoint.RawQuery, form = asked.endpoint.RawQuery+"&"+form, ""
	}
	request, err := http.NewRequestWithContext(ctx, method, asked.endpoint.String(), strings.NewReader(form))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	// This sends no header. It lets the transport repeat a POST on a connection that the other side had closed.
	request.Header["Idempotency-Key"] = nil
	// A redirect would take the credentials elsewhere.
	client := &http.Client{Transport: asked.transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return client.Do(request)
}

func (c *Client) read(ctx context.Context, namespace string, response *http.Response) ([]checks.Sample, error) {
	reader := http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	body, err := io.ReadAll(io.LimitReader(reader, smallAnswerBytes))
	if err == nil && len(body) == smallAnswerBytes {
		release, acquired := c.largeOfNamespace.Acquire(ctx, namespace)
		if acquired {
			defer release()
		}
		if !acquired || c.large.Acquire(ctx, 1) != nil {
			return nil, errors.New("too many large answers are being read; aggregate the series, as with sum or max")
		}
		defer c.large.Release(1)
		body, err = io.ReadAll(io.MultiReader(bytes.NewReader(body), reader))
	}
	if err != nil {
		return nil, explain(err)
	}
	return decodeAnswer(response.StatusCode, body)
}
