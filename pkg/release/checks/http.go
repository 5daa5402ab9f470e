package checks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/net/http/httpguts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/fields"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	// maxProbedPods is how many pods one measurement asks. They are picked at random.
	maxProbedPods = 10
	// maxBodyBytes is how much of an answer is searched for the text.
	maxBodyBytes = 256 << 10
	maxHeaders   = 20
)

// Prober sends a request to a pod, and follows no redirect. It calls read with the response.
type Prober interface {
	Probe(namespace string, request *http.Request, timeout time.Duration, read func(*http.Response) error) error
}

// HTTP asks the new revision's own pods, as a kubelet's probe does. No verdict quotes what a pod has answered, apart from its status code.
type HTTP struct {
	Scheme string
	Port   intstr.IntOrString
	// Path may have a query.
	Path    string
	Headers map[string]string
	// Statuses are the allowed ranges of status codes.
	Statuses [][2]int
	Contains string
	Timeout  time.Duration
	Repeats  Schedule
}

func parseHTTP(p *fields.Parser, document []byte, _ Plan, at *field.Path) Check {
	var written struct {
		Scheme   string              `json:"scheme"`
		Port     *intstr.IntOrString `json:"port"`
		Path     string              `json:"path"`
		Headers  map[string]string   `json:"headers"`
		Status   *intstr.IntOrString `json:"status"`
		Contains string              `json:"contains"`
		Timeout  *string             `json:"timeout"`
		Every    *string             `json:"every"`
		Tolerate uint16              `json:"tolerate"`
	}
	if !p.Decode(document, &written, at) {
		return Check{}
	}
	h := &HTTP{
		Scheme: cmp.Or(strings.ToLower(written.Scheme), "http"), Path: cmp.Or(written.Path, "/"), Headers: written.Headers, Contains: written.Contains,
		Statuses: parseStatuses(p, cmp.Or(written.Status, new(intstr.FromString("200-399"))).String(), at.Child("status")),
		Timeout:  p.Duration(written.Timeout, 5*time.Second, 100*time.Millisecond, 30*time.Second, at.Child("timeout")),
		Repeats:  Schedule{p.Duration(written.Every, 10*time.Second, time.Second, fields.LongestWait, at.Child("every")), int(written.Tolerate)},
	}
	if schemes := []string{"http", "https"}; !slices.Contains(schemes, h.Scheme) {
		p.Add(field.NotSupported(at.Child("scheme"), written.Scheme, schemes))
	}
	if p.Require(written.Port != nil, at.Child("port"), "the number or the name of a container's port"); written.Port != nil {
		h.Port = intstr.Parse(written.Port.String())
		p.Name(cmp.Or(h.Port.String(), " "), portProblems, at.Child("port"))
	}
	if _, err := url.ParseRequestURI(h.Path); err != nil || h.Path[0] != '/' || strings.Contains(h.Path, " ") {
		p.Add(field.Invalid(at.Child("path"), h.Path, "must be the path of a URL, such as /healthz?full=1"))
	}
	if len(h.Headers) > maxHeaders {
		p.Add(field.TooMany(at.Child("headers"), len(h.Headers), maxHeaders))
	}
	for _, name := range slices.Sorted(maps.Keys(h.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(h.Headers[name]) {
			p.Add(field.Invalid(at.Child("headers").Key(name), field.OmitValueType{}, "must be an HTTP header on one line"))
		}
	}
	return Check{Metric: h}
}

func portProblems(text string) []string {
	if port := intstr.Parse(text); port.Type == intstr.Int {
		return utilvalidation.IsValidPortNum(port.IntValue())
	}
	return utilvalidation.IsValidPortName(text)
}

func parseStatuses(p *fields.Parser, text string, at *field.Path) (ranges [][2]int) {
	for part := range strings.SplitSeq(text, ",") {
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		from, _ := strconv.Atoi(strings.TrimSpace(first))
		to, _ := strconv.Atoi(strings.TrimSpace(last))
		if from < 200 || to < from || to > 599 {
			p.Add(field.Invalid(at, text, `must be status codes from 200 to 599, such as 200, 200-399 or "200,204"`))
			return nil
		}
		ranges = append(ranges, [2]int{from, to})
	}
	return ranges
}

func (h *HTTP) String() string { return fmt.Sprintf("GET %s on port %s", h.Path, &h.Port) }

func (h *HTTP) Schedule() Schedule { return h.Repeats }

// PortIn returns the port's number, or 0 if no container has a port of its name.
func (h *HTTP) PortIn(pod *corev1.PodSpec) int {
	for _, container := range slices.Concat(pod.Containers, pod.InitContainers) {
		for _, port := range container.Ports {
			if h.Port.Type == intstr.String && port.Name == h.Port.StrVal {
				return int(port.ContainerPort)
			}
		}
	}
	return int(h.Port.IntVal)
}

// Measure asks only healthy pods. The address of a pod that has stopped may be another's by now.
func (h *HTTP) Measure(ctx context.Context, sources Sources, s Subject) Result {
	pods := slices.DeleteFunc(slices.Clone(s.Pods), func(pod *corev1.Pod) bool {
		return !s.Revision.Runs(pod) || !revision.PodHealthy(pod) || pod.Status.PodIP == ""
	})
	port := h.PortIn(&cmp.Or(s.Revision.Spec.Template, &corev1.PodTemplateSpec{}).Spec)
	switch {
	case port == 0:
		return result(revision.CheckError, "no container has a port named %s", &h.Port)
	case len(pods) == 0:
		return result(revision.CheckNoData, "%s has no healthy pod with an address", s.Revision.Name)
	case slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.HostNetwork }):
		return result(revision.CheckError, "the server sends no request to a pod on the host's network; use a run check")
	}
	rand.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	pods = pods[:min(len(pods), maxProbedPods)]
	for _, pod := range pods {
		if found := h.ask(ctx, sources.Pods, pod, port); found.Outcome != revision.CheckPassed {
			return found
		}
	}
	return result(revision.CheckPassed, "GET %s, with %d of the new pods", h.Path, len(pods))
}

func (h *HTTP) ask(ctx context.Context, prober Prober, pod *corev1.Pod, port int) Result {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{ConnectDone: func(_, _ string, err error) { connected.Store(err == nil) }})
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, h.Scheme+"://"+net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(port))+h.Path, nil)
	if err != nil {
		return result(revision.CheckError, "%v", err)
	}
	for name, value := range h.Headers {
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")

	found := Result{Outcome: revision.CheckPassed}
	err = prober.Probe(pod.Namespace, request, h.Timeout, func(response *http.Response) error {
		if code := response.StatusCode; !slices.ContainsFunc(h.Statuses, func(r [2]int) bool { return r[0] <= code && code <= r[1] }) {
			found = result(revision.CheckFailed, "pod %s answers GET %s with the status %d", pod.Name, h.Path, code)
			return nil
		}
		if h.Contains == "" {
			return nil
		}
		body, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes))
		if err == nil && !bytes.Contains(body, []byte(h.Contains)) {
			found = result(revision.CheckFailed, "pod %s answers GET %s without the text %q", pod.Name, h.Path, h.Contains)
		}
		return err
	})
	switch {
	case err == nil:
		return found
	case errors.Is(err, syscall.ECONNREFUSED):
		return result(revision.CheckError, "pod %s refuses connections to port %d; check the port, and that a NetworkPolicy lets the server's namespace in", pod.Name, port)
	case !connected.Load():
		return result(revision.CheckError, "port %d of pod %s cannot be reached; a NetworkPolicy has to let the server's namespace in", port, pod.Name)
	case errors.Is(err, context.DeadlineExceeded):
		return result(revision.CheckFailed, "pod %s does not answer GET %s within %s", pod.Name, h.Path, h.Timeout)
	}
	return result(revision.CheckFailed, "pod %s gives no whole %s answer to GET %s", pod.Name, strings.ToUpper(h.Scheme), h.Path)
}
