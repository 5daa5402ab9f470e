package notify

import (
	goruntime "runtime"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	testingclock "k8s.io/utils/clock/testing"

	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
)

func TestAnEventIsGivenUpAfterAnHour(t *testing.T) {
	clock, host := testingclock.NewFakeClock(time.Now()), fake.NewClientset()
	var results []string
	c := &Controller{
		Cache: cache.New(clock), Host: host, Sender: notify.NewSender(nil, nil), Budget: writebudget.New(clock), Namespace: "own",
		Observe: func(_ policyv1.NotificationFormat, result string) { results = append(results, result) },
	}
	c.Listen(&cache.Watcher{})
	key, receiver := types.NamespacedName{Namespace: "shop", Name: "web"}, notify.Receiver{Format: policyv1.FormatSlack, Secret: "missing", OfPolicy: true}
	box := &outbox{Config: key, Pending: []pending{{Event: notify.Event{ID: "first-of-the-events"}, QueuedAt: clock.Now(), To: []notify.Receiver{receiver}}}}
	box.see(receiver, box.Pending[0].ID, clock.Now())
	c.outboxes.Set(key, box)
	start, stored := clock.Now(), false
	for c.outboxes.Get(key) != nil && clock.Since(start) < 3*time.Hour {
		after, err := c.Sync(t.Context(), key)
		if err != nil {
			t.Fatal(err)
		}
		if l := box.lanes[receiver]; l != nil && l.attempt != nil {
			for after = 0; !l.attempt.done.Load(); {
				goruntime.Gosched()
			}
		}
		_, err = host.CoreV1().ConfigMaps("own").Get(t.Context(), box.name(), metav1.GetOptions{})
		stored = stored || err == nil
		clock.Step(after)
	}
	left, _ := host.CoreV1().ConfigMaps("own").List(t.Context(), metav1.ListOptions{})
	if want := append(slices.Repeat([]string{resultFailed}, 65), resultDropped); !slices.Equal(results, want) || !stored || len(left.Items) > 0 {
		t.Errorf("got %d results, the last %s; the outbox was stored: %t, and %d are left", len(results), results[len(results)-1], stored, len(left.Items))
	}
}
