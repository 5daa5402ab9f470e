package query

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	prometheusapi "github.com/prometheus/client_golang/api"
	prometheusv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/dc-apiserver/dc-apiserver/internal/share"
	"github.com/dc-apiserver/dc-apiserver/internal/trust"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

const (
	timeout        = 10 * time.Second
	maxAnswerBytes = 1 << 20
	// perNamespace is how many queries of one namespace may be open.
	perNamespace = 4
)

// Options are the operator's settings.
type Options struct {
	// URL serves the namespaces that name no other. Only it gets the token.
	URL, TokenFile string
	CAFile         string
}

// Client asks each namespace's Prometheus.
type Client struct {
	options    Options
	namespaces corelisters.NamespaceLister
	transport  http.RoundTripper
	open       *share.Semaphores[string]
}

// CheckURL says why a text is not the address of a Prometheus, or returns nil.
func CheckURL(text string) error {
	if address, err := url.Parse(text); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("must be a URL that starts with http:// or https://")
	}
	return nil
}

// NewClient fails if the file of CAs cannot be used.
func NewClient(options Options, namespaces corelisters.NamespaceLister) (*Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// The chart cannot know whether its Secret has a CA, a token or both.
	roots, err := trust.SystemAnd(options.CAFile)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return &Client{options: options, namespaces: namespaces, transport: transport, open: share.NewSemaphores[string](perNamespace)}, nil
}

// Values returns the query's present value in each series.
func (c *Client) Values(ctx context.Context, namespace, query string) ([]float64, error) {
	release, acquired := c.open.Acquire(ctx, namespace)
	if !acquired {
		return nil, ctx.Err()
	}
	defer release()
	api, err := c.apiFor(namespace)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, _, err := api.Query(ctx, query, time.Time{})
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, errors.New("the answer is larger than 1 MiB; aggregate the series, as with sum or max")
	}
	if err != nil {
		return nil, fmt.Errorf("asking Prometheus: %w", err)
	}
	switch result := result.(type) {
	case *model.Scalar:
		return []float64{float64(result.Value)}, nil
	case model.Vector:
		var values []float64
		for _, sample := range result {
			if sample == nil || sample.Histogram != nil {
				return nil, errors.New("the query returns a histogram, and must return numbers")
			}
			values = append(values, float64(sample.Value))
		}
		return values, nil
	}
	return nil, errors.New("the query must return one number for each series, and not a range; wrap it in a function such as rate")
}

func (c *Client) apiFor(namespace string) (prometheusv1.API, error) {
	found, err := c.namespaces.Get(namespace)
	if err != nil {
		return nil, err
	}
	address := cmp.Or(found.Annotations[extension.PrometheusAnnotation], c.options.URL)
	if address == "" {
		return nil, fmt.Errorf("no Prometheus is known: set the chart's prometheus.url, or the namespace's annotation %s", extension.PrometheusAnnotation)
	}
	if err := CheckURL(address); err != nil {
		return nil, fmt.Errorf("the namespace's annotation %s %w", extension.PrometheusAnnotation, err)
	}
	tenant := tenantTransport{next: c.transport, namespace: namespace}
	if address == c.options.URL && c.options.TokenFile != "" {
		token, err := os.ReadFile(c.options.TokenFile)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
		tenant.token = strings.TrimSpace(string(token))
	}
	// A redirect would take the token elsewhere.
	client, err := prometheusapi.NewClient(prometheusapi.Config{Address: address, Client: &http.Client{
		Transport: tenant, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	return prometheusv1.NewAPI(client), err
}

// tenantTransport says whose query it is, which a tenancy proxy enforces, and bounds the answer.
type tenantTransport struct {
	next             http.RoundTripper
	namespace, token string
}

func (t tenantTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	parameters := request.URL.Query()
	parameters.Set("namespace", t.namespace)
	if request.URL.RawQuery = parameters.Encode(); t.token != "" {
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}
