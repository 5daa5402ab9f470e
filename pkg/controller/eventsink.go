package controller

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
)

const (
	// eventPatience is how long the broadcaster waits for one write. A slower write continues in the background.
	eventPatience = 500 * time.Millisecond
	// slowEventsPerNamespace bounds a namespace's background writes. At that limit, its further events are dropped.
	slowEventsPerNamespace = 4
)

// eventSink writes events without blocking the broadcaster, which sends one at a time. Otherwise an admission
// webhook that hangs in one namespace would delay the events of all.
type eventSink struct {
	ctx     context.Context
	client  corev1client.EventsGetter
	writing *tenantlimit.Semaphores[string]
}

var _ record.EventSink = (*eventSink)(nil)

func newEventSink(ctx context.Context, client corev1client.EventsGetter) *eventSink {
	return &eventSink{ctx: ctx, client: client, writing: tenantlimit.NewSemaphores[string](slowEventsPerNamespace)}
}

func (s *eventSink) Create(event *corev1.Event) (*corev1.Event, error) {
	return s.write(event, func(ctx context.Context, events corev1client.EventInterface) (*corev1.Event, error) {
		return events.Create(ctx, event, metav1.CreateOptions{})
	})
}

func (s *eventSink) Update(event *corev1.Event) (*corev1.Event, error) {
	return s.write(event, func(ctx context.Context, events corev1client.EventInterface) (*corev1.Event, error) {
		return events.Update(ctx, event, metav1.UpdateOptions{})
	})
}

func (s *eventSink) Patch(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	return s.write(event, func(ctx context.Context, events corev1client.EventInterface) (*corev1.Event, error) {
		return events.Patch(ctx, event.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	})
}

func (s *eventSink) write(event *corev1.Event, call func(context.Context, corev1client.EventInterface) (*corev1.Event, error)) (*corev1.Event, error) {
	assumed := event.DeepCopy()
	release, acquired := s.writing.TryAcquire(event.Namespace)
	if !acquired {
		return assumed, nil
	}
	var (
		written *corev1.Event
		err     error
		done    = make(chan struct{})
	)
	go func() {
		defer close(done)
		defer release()
		ctx, cancel := context.WithTimeout(s.ctx, syncTimeout)
		defer cancel()
		if panics.Catch(ctx, func() { written, err = call(ctx, s.client.Events(event.Namespace)) }) != nil {
			written = assumed
		}
	}()
	select {
	case <-done:
		return written, err
	case <-time.After(eventPatience):
		return assumed, nil
	}
}
