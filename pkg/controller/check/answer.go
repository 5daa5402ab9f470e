package check

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/dc-apiserver/dc-apiserver/pkg/limits/valuecount"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
)

// No error of this file quotes what the other side wrote, unless that is Prometheus' own error about the query.
// A namespace's annotation can point the server at any address.

const (
	maxAnswerBytes = 1 << 20
	maxSeries      = 5000
)

var (
	// answerLimit leaves the labels to maxAnswerBytes, since they are not decoded.
	answerLimit = valuecount.Count{Values: maxAnswerBytes, Objects: maxSeries, LongestList: maxSeries}

	errTooLarge = fmt.Errorf("the answer is larger than 1 MiB or %d series; aggregate the series, as with sum or max", maxSeries)
	errNoValue  = errors.New("a series of the answer has no value")

	errorTypes = []string{"bad_data", "execution", "timeout", "canceled", "unavailable", "internal", "not_found", "not_acceptable", "too_many_requests"}
)

// decodeAnswer returns one value for each series.
func decodeAnswer(code int, body []byte) ([]checks.Sample, error) {
	if _, err := valuecount.JSON(body, answerLimit); err != nil {
		return nil, errTooLarge
	}
	var answer struct {
		Status    string   `json:"status"`
		ErrorType string   `json:"errorType"`
		Error     string   `json:"error"`
		Warnings  []string `json:"warnings"`
		// IsPartial is how VictoriaMetrics says it.
		IsPartial bool `json:"isPartial"`
		Data      struct {
			ResultType string          `json:"resultType"`
			Result     json.RawMessage `json:"result"`
		} `json:"data"`
	}
	notPrometheus := fmt.Errorf("the answer, with the status %d %s, is not that of a Prometheus", code, http.StatusText(code))
	switch err := json.Unmarshal(body, &answer); {
	case err == nil && answer.Status == "error" && slices.Contains(errorTypes, answer.ErrorType):
		return nil, fmt.Errorf("the query was refused as %s: %s", answer.ErrorType, answer.Error)
	case err != nil || answer.Status != "success" || code != http.StatusOK:
		return nil, notPrometheus
	case answer.IsPartial || slices.ContainsFunc(answer.Warnings, isAboutStorage):
		return nil, errors.New("the answer has warnings that its data is partial, as when a store does not respond")
	}
	var (
		samples []sample
		err     error
	)
	switch answer.Data.ResultType {
	case "scalar":
		samples = make([]sample, 1)
		err = json.Unmarshal(answer.Data.Result, &samples[0].Value)
	case "vector":
		err = json.Unmarshal(answer.Data.Result, &samples)
	case "matrix", "string":
		return nil, checks.ErrNotANumber
	default:
		return nil, notPrometheus
	}
	if err != nil {
		return nil, notPrometheus
	}
	return valuesOf(samples)
}

// isAboutStorage is false for the notes of the query engine, such as that a metric might not be a counter.
func isAboutStorage(warning string) bool {
	return !strings.HasPrefix(warning, "PromQL info:") && !strings.HasPrefix(warning, "PromQL warning:")
}

// sample is a series with no label but checks.PartLabel.
type sample struct {
	Metric struct {
		Part string `json:"dc_apiserver_part"`
	} `json:"metric"`
	// Value is a time and a number, the latter as a string.
	Value     [2]json.RawMessage `json:"value"`
	Histogram json.RawMessage    `json:"histogram"`
}

func valuesOf(samples []sample) ([]checks.Sample, error) {
	var values []checks.Sample
	for _, series := range samples {
		if series.Histogram != nil {
			return nil, errors.New("the query returns a histogram, and must return numbers")
		}
		var text string
		if json.Unmarshal(series.Value[1], &text) != nil {
			return nil, errNoValue
		}
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, errNoValue
		}
		values = append(values, checks.Sample{Part: series.Metric.Part, Value: value})
	}
	return values, nil
}

// explain replaces an error of the HTTP client, which quotes the start of an answer that is not HTTP.
func explain(err error) error {
	var errno syscall.Errno
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return errTooLarge
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer came from Prometheus within %s", timeout)
	case errors.As(err, new(*net.DNSError)):
		return errors.New("the name of Prometheus does not resolve")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("the certificate of Prometheus is not trusted; the chart's prometheus.secret adds a CA")
	case errors.As(err, &errno):
		return fmt.Errorf("there is no connection to Prometheus: %w", errno)
	}
	return errors.New("the answer is not that of a Prometheus; check its URL, and whether that needs http or https")
}
