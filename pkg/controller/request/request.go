// Package request is how the planner gets work done that needs I/O. A revision's state asks, a Runner does the work
// in the background, and the answer is stored on the revision, where the next plan reads it. Work that a crash
// interrupts is done again, so it must be safe to repeat.
package request

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// Request is work that a rollout has asked for, and that has no stored answer.
type Request[Answer any] struct {
	// ID differs for each try. Work under another ID is cancelled.
	ID        string
	NotBefore time.Time
	Perform   func(context.Context) Answer
	// Failed is the answer if Perform panics.
	Failed func(error) Answer
	// Record stores the answer. It is called again after an error.
	Record func(context.Context, Answer) error
}

// Kind is one kind of request, as a controller defines it.
type Kind[Answer any] struct {
	Cache *cache.Cache
	// Wake requeues a config whose work has ended.
	Wake func(types.NamespacedName)
	// MayAsk is a cheap test that spares most syncs the planner's input.
	MayAsk func(types.NamespacedName) bool
	// Pending returns the config's request, or nil.
	Pending func(rollout.Input) *Request[Answer]
}

// Runner runs at most one request for each config. The zero value is ready.
type Runner[Answer any] struct {
	jobs controller.PerConfig[*job[Answer]]
}

type job[Answer any] struct {
	id     string
	cancel context.CancelFunc
	answer atomic.Pointer[Answer]
}

// Sync starts the config's pending request, or stores its answer. It never waits for the work.
func (r *Runner[Answer]) Sync(ctx context.Context, key types.NamespacedName, kind Kind[Answer]) (time.Duration, error) {
	if kind.Cache.Config(key) == nil || !kind.MayAsk(key) {
		r.cancel(key)
		return 0, nil
	}
	return kind.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		pending := kind.Pending(in)
		if started := r.jobs.Get(key); pending != nil && started != nil && started.id == pending.ID {
			if answer := started.answer.Load(); answer != nil {
				return 0, pending.Record(ctx, *answer)
			}
			return 0, nil
		}
		if r.cancel(key); pending == nil {
			return 0, nil
		}
		if delay := pending.NotBefore.Sub(in.Now); delay > 0 {
			return delay, nil
		}
		jobCtx, cancel := context.WithCancel(controller.Background(ctx))
		started := &job[Answer]{id: pending.ID, cancel: cancel}
		r.jobs.Set(key, started)
		go func() {
			var answer Answer
			if err := panics.Catch(jobCtx, func() { answer = pending.Perform(jobCtx) }); err != nil {
				answer = pending.Failed(err)
			}
			started.answer.Store(&answer)
			kind.Wake(key)
		}()
		return 0, nil
	})
}

func (r *Runner[Answer]) cancel(key types.NamespacedName) {
	if started := r.jobs.Get(key); started != nil {
		started.cancel()
		r.jobs.Forget(key)
	}
}
