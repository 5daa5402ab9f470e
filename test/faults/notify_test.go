package faults

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

func TestNotificationsOutlastTheServerAndTheConfig(t *testing.T) {
	t.Parallel()
	r := start(t, "--notifications-allowed=127.0.0.1")
	healthy, down := r.NewReceiver(), r.NewReceiver()
	var firstID atomic.Value
	down.Break(func(w http.ResponseWriter, request *http.Request) {
		firstID.CompareAndSwap(nil, request.Header.Get("webhook-id"))
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	healthy.Subscribe("healthy", "cloudevents")
	down.Subscribe("down", "cloudevents")
	r.Deploy(fixture.Config("web", fixture.Release("{steps: [{pods: 1, approve: true}]}")))
	r.Edit("web", fixture.Version(2))
	events := []string{"1 started", "1 completed", "2 started", "2 step", "2 awaiting-approval"}
	healthy.AwaitEvents(events...)
	r.Until("the outbox is stored", func() bool {
		stored := r.In(localcluster.Namespace).Run("kubectl get configmaps -l dc-apiserver.io/outbox -o jsonpath={.items[*].data.*}")
		return strings.Contains(stored, "awaiting-approval") && strings.Count(stored, "healthy") == 1
	})

	// The server dies before it has stored the events of the approval.
	r.Run("kubectl dc approve web")
	r.crash(func() {})
	events = append(events, "2 approved", "2 completed")
	healthy.AwaitEvents(events...)
	harness.Equal(t, "repeats of what was stored as delivered", healthy.Deliveries()[5].Event.Type, "io.dc-apiserver.rollout.approved")
	r.Run("kubectl delete dc web")
	down.Break(nil)
	down.AwaitEvents(events...)
	harness.Equal(t, "the ID across the crash", any(down.Deliveries()[0].Event.ID), firstID.Load())
}
