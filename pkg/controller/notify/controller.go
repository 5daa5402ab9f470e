// Package notify records the events of each config's rollouts, and delivers them to their receivers. No rollout waits for it.
package notify

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"

	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

const (
	// maxPending and maxPendingInNamespace bound what waits for receivers that are down. docs/limits.md states them.
	maxPending            = 100
	maxPendingInNamespace = 2000
	// concurrentRequests is how many requests of one namespace may be open at one receiver.
	concurrentRequests = 4
)

// Controller works for one term as leader.
type Controller struct {
	Cache    *cache.Cache
	Host     kubernetes.Interface
	Sender   *notify.Sender
	Recorder record.EventRecorder
	Budget   *writebudget.Budget
	// Namespace is the server's own. It has the Secrets of policies, and the outboxes.
	Namespace string
	// Observe hears the result of each attempt.
	Observe func(format policyv1.NotificationFormat, result string)

	loop     *controller.Loop
	secrets  *secrets
	requests *tenantlimit.Semaphores[namespaceAndReceiver]
	outboxes controller.PerConfig[*outbox]

	lock sync.Mutex
	// pendingIn counts the events in the outboxes of each namespace.
	pendingIn map[string]int
}

type namespaceAndReceiver struct {
	namespace string
	receiver  notify.Receiver
}

// Listen has the controller hear of changes. Call it before the watcher starts.
func (c *Controller) Listen(watcher *cache.Watcher) {
	c.loop, c.secrets = controller.NewLoop("notify", c), newSecrets(c.Host, c.Namespace)
	c.requests, c.pendingIn = tenantlimit.NewSemaphores[namespaceAndReceiver](concurrentRequests), map[string]int{}
	watcher.Listen(func(kind cache.Kind, config types.NamespacedName) {
		if (kind == cache.Config || kind == cache.Revision || kind == cache.Policy) && len(c.subscriptions(config.Namespace)) > 0 {
			c.loop.Add(config)
		}
	})
	c.secrets.onTeamChange(func(namespace string) {
		for _, config := range c.Cache.ConfigsIn(namespace) {
			c.loop.Add(cache.KeyOf(config))
		}
	})
}

// Run takes over the outboxes of the last leader first, so that nothing is sent again without need.
func (c *Controller) Run(ctx context.Context, workers int) {
	c.secrets.start(ctx)
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) { // It fails only when the context ends.
		err := c.load(ctx)
		utilruntime.HandleError(err)
		return err == nil, nil
	})
	c.loop.Run(ctx, workers)
}

func (c *Controller) subscriptions(namespace string) []notify.Subscription {
	return notify.Subscriptions(c.Cache.Policies(namespace), c.secrets.ofTeam(namespace))
}

// Sync records the config's new events, starts the deliveries that are due, and stores the outbox. It never waits for a receiver.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	box := cmp.Or(c.outboxes.Get(key), &outbox{Config: key})
	before := len(box.Pending)
	var recordAfter time.Duration
	if subscriptions := c.subscriptions(key.Namespace); len(subscriptions) > 0 && c.hasRecentRollout(key) {
		recordAfter, _ = c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) { // The function below returns no error.
			if !in.Forged() {
				c.record(box, in, subscriptions)
			}
			return 0, nil
		})
	}
	deliverAfter := c.deliver(ctx, box)
	c.countPending(key.Namespace, len(box.Pending)-before)
	storeAfter, err := c.store(ctx, box)
	return controller.Soonest(recordAfter, deliverAfter, storeAfter), err
}

// hasRecentRollout spares the configs at rest the unpacking of their revisions.
func (c *Controller) hasRecentRollout(key types.NamespacedName) bool {
	return slices.ContainsFunc(c.Cache.OutlinesOf(key), func(rc *corev1.ReplicationController) bool {
		r := revision.From(rc)
		state, _ := r.State()
		return r.Phase().Active() || c.Cache.Now().Sub(state.EndedAt) <= notify.Horizon
	})
}

func (c *Controller) countPending(namespace string, change int) int {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.pendingIn[namespace] += change; c.pendingIn[namespace] == 0 {
		delete(c.pendingIn, namespace)
	}
	return c.pendingIn[namespace]
}

// record queues each event that it has not seen, for the receivers that want it.
func (c *Controller) record(box *outbox, in rollout.Input, subscriptions []notify.Subscription) {
	room := min(maxPending, len(box.Pending)+maxPendingInNamespace-c.countPending(in.Config.Namespace, 0))
	byReceiver := map[notify.Receiver][]notify.Subscription{}
	for _, s := range subscriptions {
		byReceiver[queuedAs(s.Receiver)] = append(byReceiver[queuedAs(s.Receiver)], s)
	}
	box.Seen = slices.DeleteFunc(box.Seen, func(s seen) bool { return byReceiver[s.Receiver] == nil })
	for _, event := range notify.Derive(in) {
		next := pending{Event: event.Event, QueuedAt: in.Now}
		for receiver, own := range byReceiver {
			covers := func(s notify.Subscription) bool { return s.Covers(event) }
			wants := func(s notify.Subscription) bool {
				return covers(s) && s.Wants(event.Event, c.secrets.of(in.Config.Namespace, receiver))
			}
			// An unwanted event counts as seen too. After a retry, that of a cancellation would be derived as a failure.
			if slices.ContainsFunc(own, covers) && box.see(receiver, event.ID, in.Now) && slices.ContainsFunc(own, wants) {
				next.To = append(next.To, receiver)
			}
		}
		if len(next.To) == 0 {
			continue
		}
		// The oldest gives way. It waits only for receivers that are behind, whereas the others are yet to get the new one.
		if box.Pending = append(box.Pending, next); len(box.Pending) > max(room, minPending) {
			for _, receiver := range box.Pending[0].To {
				c.giveUp(box, box.Pending[0].Event, receiver, "too many events wait")
			}
			box.Pending = box.Pending[1:]
		}
	}
}

// queuedAs leaves out the format of a team's Secret. Its label is read at each attempt, so that correcting it loses nothing.
func queuedAs(receiver notify.Receiver) notify.Receiver {
	if !receiver.OfPolicy {
		receiver.Format = ""
	}
	return receiver
}

// withFormat undoes queuedAs.
func (c *Controller) withFormat(namespace string, receiver notify.Receiver) notify.Receiver {
	if secret := c.secrets.of(namespace, receiver); secret != nil && !receiver.OfPolicy {
		receiver.Format = notify.FormatOf(secret)
	}
	return receiver
}

// minPending is what a config may queue in a namespace that is at its limit. One sync can find this many events.
const minPending = 5
