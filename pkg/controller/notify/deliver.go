package notify

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
)

// The wait after a failed attempt doubles, unless the receiver asks for longer.
const (
	firstRetry   = time.Second
	longestRetry = time.Minute
)

// The results of attempts, for the metric.
const (
	resultDelivered = "delivered"
	resultFailed    = "failed"
	resultDropped   = "dropped"
)

// lane is the delivery of one config's events to one receiver. It has one attempt at a time, which keeps them in order.
type lane struct {
	attempt   *attempt
	backoff   time.Duration
	notBefore time.Time
	// failure is that of the last attempt.
	failure string
}

type attempt struct {
	eventID string
	// done is set after answer and err.
	done   atomic.Bool
	answer notify.Answer
	err    error
}

// deliver takes in the attempts that have ended, and starts the next. It returns when one is due that has to wait.
func (c *Controller) deliver(ctx context.Context, box *outbox) (requeue time.Duration) {
	lanes, now := map[notify.Receiver]*lane{}, c.Cache.Now()
	for _, receiver := range box.receivers() {
		l := cmp.Or(box.lanes[receiver], &lane{})
		if lanes[receiver] = l; l.attempt != nil {
			if !l.attempt.done.Load() {
				continue
			}
			c.finish(box, receiver, l, now)
		}
		secret := c.secrets.of(box.Config.Namespace, receiver)
		next := box.nextFor(receiver)
		for ; next != nil && (now.Sub(next.QueuedAt) > notify.Horizon || secret == nil && !receiver.OfPolicy); next = box.nextFor(receiver) {
			// A team that deletes its Secret wants no more.
			if secret != nil || receiver.OfPolicy {
				c.giveUp(box, next.Event, receiver, cmp.Or(l.failure, "an hour has passed"))
			}
			box.remove(next.ID, receiver)
		}
		switch {
		case next == nil:
			delete(lanes, receiver)
		case l.notBefore.After(now):
			requeue = controller.Soonest(requeue, min(l.notBefore.Sub(now), next.QueuedAt.Add(notify.Horizon+time.Second).Sub(now)))
		default:
			l.attempt = c.start(controller.Background(ctx), box.Config, next.Event, c.withFormat(box.Config.Namespace, receiver), secret)
		}
	}
	box.lanes = lanes
	return requeue
}

func (c *Controller) start(ctx context.Context, config types.NamespacedName, event notify.Event, to notify.Receiver, secret *corev1.Secret) *attempt {
	a := &attempt{eventID: event.ID}
	go func() {
		release, acquired := c.requests.Acquire(ctx, namespaceAndReceiver{config.Namespace, to})
		if !acquired {
			return // The term is over.
		}
		defer release()
		if panicked := panics.Catch(ctx, func() { a.answer, a.err = c.Sender.Send(ctx, event, to, secret) }); panicked != nil {
			a.err = panicked
		}
		a.done.Store(true)
		c.loop.Add(config)
	}()
	return a
}

func (c *Controller) finish(box *outbox, receiver notify.Receiver, l *lane, now time.Time) {
	a := l.attempt
	if a.err == nil {
		c.Observe(c.withFormat(box.Config.Namespace, receiver).Format, resultDelivered)
		box.remove(a.eventID, receiver)
		*l = lane{}
		return
	}
	c.Observe(c.withFormat(box.Config.Namespace, receiver).Format, resultFailed)
	if a.err.Error() != l.failure {
		c.warn(box, "NotificationFailed", "Cannot notify through %s, and will try again: %v", receiver, a.err)
	}
	backoff := min(max(2*l.backoff, firstRetry), longestRetry)
	*l = lane{backoff: backoff, notBefore: now.Add(max(backoff, a.answer.RetryAfter)), failure: a.err.Error()}
}

func (c *Controller) giveUp(box *outbox, event notify.Event, receiver notify.Receiver, why string) {
	c.Observe(c.withFormat(box.Config.Namespace, receiver).Format, resultDropped)
	c.warn(box, "NotificationDropped", "Gave up on the event %s of revision %d for %s: %s", string(event.Type), event.Data.Revision, receiver, why)
}

func (c *Controller) warn(box *outbox, reason, format string, args ...any) {
	if config := c.Cache.Config(box.Config); config != nil {
		c.Recorder.Eventf(config, corev1.EventTypeWarning, reason, format, args...)
	}
}
