// Package controller is what the controllers share: a loop that syncs one config at a time.
package controller

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
)

// A failed sync is retried with exponential backoff. The cap is low, so that a fixed cause is soon noticed.
const (
	fastestRetry = 10 * time.Millisecond
	slowestRetry = 10 * time.Second
)

// syncTimeout bounds one sync. It exceeds a webhook's longest timeout of 30 seconds, so that the webhook's own error is reported.
const syncTimeout = 45 * time.Second

// Syncer reconciles one config.
type Syncer interface {
	// Sync returns when to requeue the config, or zero if only an event calls for another sync.
	Sync(ctx context.Context, config types.NamespacedName) (time.Duration, error)
}

// Soonest returns the shortest of the requeues that are positive, or zero.
func Soonest(requeues ...time.Duration) (soonest time.Duration) {
	for _, requeue := range requeues {
		if requeue > 0 {
			soonest = min(cmp.Or(soonest, requeue), requeue)
		}
	}
	return soonest
}

// Loop runs a Syncer for the configs that are added to it, never twice at once for the same one.
type Loop struct {
	name   string
	syncer Syncer
	fair   *fairQueue
	queue  workqueue.TypedRateLimitingInterface[types.NamespacedName]
}

// NewLoop returns a loop whose name shows in logs and in the work queue's metrics.
func NewLoop(name string, syncer Syncer) *Loop {
	type key = types.NamespacedName
	fair := newFairQueue()
	deduplicating := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[key]{Name: name, Queue: fair})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[key]{Name: name, Queue: deduplicating})
	return &Loop{name: name, syncer: syncer, fair: fair, queue: workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[key](fastestRetry, slowestRetry),
		workqueue.TypedRateLimitingQueueConfig[key]{DelayingQueue: delaying})}
}

// Add asks for a sync of the config.
func (l *Loop) Add(config types.NamespacedName) { l.queue.Add(config) }

// AddAfter asks for a sync after a delay. Further calls during the delay share that sync.
func (l *Loop) AddAfter(config types.NamespacedName, wait time.Duration) {
	l.queue.AddAfter(config, wait)
}

// Run works until the context ends, and returns after the last sync has finished.
func (l *Loop) Run(ctx context.Context, workers int) {
	l.fair.setWorkers(workers)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for l.next(ctx) {
			}
		})
	}
	<-ctx.Done()
	l.queue.ShutDown()
	running.Wait()
}

func (l *Loop) next(ctx context.Context) bool {
	config, stopped := l.queue.Get()
	if stopped {
		return false
	}
	defer l.queue.Done(config)
	defer l.fair.synced(config)
	if ctx.Err() != nil {
		return false
	}
	after, err := l.sync(ctx, config)
	if after > 0 {
		l.queue.AddAfter(config, after)
	}
	if err == nil {
		l.queue.Forget(config)
		return true
	}
	if !apierrors.IsConflict(err) && !errors.Is(err, writebudget.ErrExhausted) && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Sync failed and will be retried", "controller", l.name, "config", config)
	}
	l.queue.AddRateLimited(config)
	return true
}

// sync turns a panic into an error, because one config must not take the API server down for all.
func (l *Loop) sync(ctx context.Context, config types.NamespacedName) (after time.Duration, err error) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, loopContext{}, ctx), syncTimeout)
	defer cancel()
	if panicked := panics.Catch(ctx, func() { after, err = l.syncer.Sync(ctx, config) }); panicked != nil {
		return 0, panicked
	}
	return after, err
}

type loopContext struct{}

// Background returns the loop's context, for work that a sync starts and that outlives it.
func Background(ctx context.Context) context.Context {
	if ofLoop, inSync := ctx.Value(loopContext{}).(context.Context); inSync {
		return ofLoop
	}
	return ctx
}
