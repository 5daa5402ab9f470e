package controller

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// hangingEvents never answers in the namespace "hangs".
type hangingEvents struct {
	corev1client.EventInterface
	hanging, written atomic.Int64
}

func (h *hangingEvents) Events(string) corev1client.EventInterface { return h }

func (h *hangingEvents) Create(ctx context.Context, event *corev1.Event, _ metav1.CreateOptions) (*corev1.Event, error) {
	if event.Namespace != "hangs" {
		h.written.Add(1)
		return event, nil
	}
	h.hanging.Add(1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestHangingEventsHoldBackNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, began := &hangingEvents{}, time.Now()
		sink := newEventSink(t.Context(), client)
		for _, namespace := range slices.Repeat([]string{"hangs", "neighbour"}, 100) {
			if _, err := sink.Create(&corev1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}); err != nil {
				t.Fatal(err)
			}
		}
		if waited := time.Since(began); waited != slowEventsPerNamespace*eventPatience || client.hanging.Load() != slowEventsPerNamespace || client.written.Load() != 100 {
			t.Errorf("after %s on the fake clock, %d writes hang and %d are done", waited, client.hanging.Load(), client.written.Load())
		}
	})
}
