// Package controller is what the controllers share: a loop that syncs one config at a time.
package controller

import (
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

// A sync that keeps failing is tried again at least every slowestRetry, so that a mended cause is soon noticed.
const (
	fastestRetry = 10 * time.Millisecond
	slowestRetry = 10 * time.Second
)

// syncTimeout is the deadline of all the calls of one sync. It outlasts a webhook's 30 seconds, whose error says more.
const syncTimeout = 45 * time.Second

// Syncer brings one config a step closer to what it asks for.
type Syncer interface {
	// Sync returns when to requeue the config, or zero if only an event calls for another sync.
	Sync(ctx context.Context, config types.NamespacedName) (time.Duration, error)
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

// AddAfter asks for a sync within some time. Requests that come meanwhile share it.
func (l *Loop) AddAfter(config types.NamespacedName, wait time.Duration) {
	l.queue.AddAfter(config, wait)
}

// Run works until the context ends, and returns when the last sync has. A namespace gets at most a quarter of the workers.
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

// Background turns the context of a sync into one for work that outlasts the sync. That ends with the loop.
func Background(ctx context.Context) context.Context {
	if ofLoop, inSync := ctx.Value(loopContext{}).(context.Context); inSync {
		return ofLoop
	}
	return ctx
}
