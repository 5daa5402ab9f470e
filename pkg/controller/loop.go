// Package controller is what the controllers share: a loop that syncs one config at a time.
package controller

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

// A sync that keeps failing is tried again at least every slowestRetry, so that a mended cause is soon noticed.
const (
	fastestRetry = 10 * time.Millisecond
	slowestRetry = 10 * time.Second
)

// Syncer brings one config a step closer to what it asks for.
type Syncer interface {
	// Sync returns when to requeue the config, or zero if only an event calls for another sync.
	Sync(ctx context.Context, config types.NamespacedName) (time.Duration, error)
}

// Loop runs a Syncer for the configs that are added to it, never twice at once for the same one.
type Loop struct {
	name   string
	syncer Syncer
	queue  workqueue.TypedRateLimitingInterface[types.NamespacedName]
}

// NewLoop returns a loop whose name shows in logs and in the work queue's metrics.
func NewLoop(name string, syncer Syncer) *Loop {
	type key = types.NamespacedName
	fair := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[key]{Name: name, Queue: newFairQueue()})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[key]{Name: name, Queue: fair})
	return &Loop{name: name, syncer: syncer, queue: workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[key](fastestRetry, slowestRetry),
		workqueue.TypedRateLimitingQueueConfig[key]{DelayingQueue: delaying})}
}

// Add asks for a sync of the config.
func (l *Loop) Add(config types.NamespacedName) { l.queue.Add(config) }

// AddAfter asks for a sync within some time. Requests that come meanwhile share it.
func (l *Loop) AddAfter(config types.NamespacedName, wait time.Duration) {
	l.queue.AddAfter(config, wait)
}

// Run works until the context ends, and returns when the last sync has.
func (l *Loop) Run(ctx context.Context, workers int) {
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
	if !apierrors.IsConflict(err) && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Sync failed and will be retried", "controller", l.name, "config", config)
	}
	l.queue.AddRateLimited(config)
	return true
}

// sync turns a panic into an error, because one config must not take the API server down for all.
func (l *Loop) sync(ctx context.Context, config types.NamespacedName) (after time.Duration, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return l.syncer.Sync(ctx, config)
}
