package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
)

// Delivery is a request that a Receiver has answered with success.
type Delivery struct {
	Header http.Header
	Body   []byte
	// Event is set if the body is a CloudEvent.
	Event struct {
		ID, Type string
		Data     notify.Data
	}
}

// Receiver takes notifications on the loopback address.
type Receiver struct {
	*Case
	// URL has a part, "s3cret", that must show nowhere.
	URL string

	lock       sync.Mutex
	fault      http.HandlerFunc
	deliveries []Delivery
}

// NewReceiver runs one until the test ends.
func (c *Case) NewReceiver() *Receiver {
	r := &Receiver{Case: c}
	server := httptest.NewServer(r)
	c.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	r.URL = server.URL + "/s3cret"
	return r
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	d := Delivery{Header: request.Header}
	d.Body, _ = io.ReadAll(request.Body) // A body that is cut short fails the test's comparison.
	_ = json.Unmarshal(d.Body, &d.Event)
	r.lock.Lock()
	fault := r.fault
	if fault == nil {
		r.deliveries = append(r.deliveries, d)
	}
	r.lock.Unlock()
	if fault != nil {
		fault(w, request)
		return
	}
	w.WriteHeader(http.StatusAccepted)
	_, _ = io.WriteString(w, "thanks")
}

// Break has fault answer every request, until it is called with nil.
func (r *Receiver) Break(fault http.HandlerFunc) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.fault = fault
}

// Deliveries returns those so far.
func (r *Receiver) Deliveries() []Delivery {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.Clone(r.deliveries)
}

// AwaitEvents waits for as many CloudEvents as wanted, such as "2 started", and compares them. An ID counts once.
func (r *Receiver) AwaitEvents(want ...string) {
	r.Helper()
	var got []string
	defer func() { Equal(r.T, "the events", got, want) }()
	r.Until("the events have arrived", func() bool {
		seen := sets.New[string]()
		got = nil
		for _, d := range r.Deliveries() {
			if !seen.Has(d.Event.ID) {
				got = append(got, fmt.Sprint(d.Event.Data.Revision, " ", strings.TrimPrefix(d.Event.Type, "io.dc-apiserver.rollout.")))
			}
			seen.Insert(d.Event.ID)
		}
		return len(got) >= len(want)
	})
}

// Subscribe makes a team's Secret for the receiver. more has further keys, as KEY=VALUE.
func (r *Receiver) Subscribe(name, format string, more ...string) {
	r.Helper()
	r.Run("kubectl create secret generic " + name + strings.Join(append([]string{"", "url=" + r.URL}, more...), " --from-literal="))
	r.Run(fmt.Sprintf("kubectl label secret %s %s=%s", name, extension.NotifyLabel, format))
}
