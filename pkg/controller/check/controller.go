// Package check measures the metrics of a release plan's checks, and records their verdicts on the revision.
package check

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/request"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

// Controller takes one measurement of a config at a time.
type Controller struct {
	Cache    *cache.Cache
	Executor *executor.Executor
	Sources  checks.Sources
	// Wake requeues a config.
	Wake func(types.NamespacedName)
	// Observe hears the outcome of each measurement.
	Observe func(kind string, outcome revision.CheckOutcome)

	runner request.Runner[steps.Reading]
	// unstored maps a config's key to its *steps.Unstored. A new leader lacks it, and so merely asks early.
	unstored sync.Map
}

var _ controller.Syncer = (*Controller)(nil)

// Sync starts the measurement that is due, or stores its result.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	mayAsk := c.Cache.Config(key) != nil && c.Cache.RollsOut(key, steps.MayMeasure)
	if !mayAsk {
		c.unstored.Delete(key)
	}
	return c.runner.Sync(ctx, key, request.Kind[steps.Reading]{
		Cache: c.Cache, Wake: c.Wake, Pending: c.pending, MayAsk: func(types.NamespacedName) bool { return mayAsk },
	})
}

func (c *Controller) pending(in rollout.Input) *request.Request[steps.Reading] {
	key := cache.KeyOf(in.Config)
	found, _ := c.unstored.LoadOrStore(key, &steps.Unstored{})
	asked := steps.NextMeasurement(in.Revisions, in.Pods, int(in.Config.Spec.Replicas), found.(*steps.Unstored))
	if asked == nil {
		return nil
	}
	return &request.Request[steps.Reading]{
		ID: asked.ID, NotBefore: asked.NotBefore,
		Failed: func(err error) steps.Reading {
			return steps.Reading{Result: checks.Result{Outcome: revision.CheckError, Detail: err.Error()}, At: in.Now}
		},
		Perform: func(ctx context.Context) steps.Reading {
			result := asked.Check.Metric.Measure(ctx, c.Sources, asked.Subject)
			if ctx.Err() == nil {
				c.Observe(asked.Check.Kind, result.Outcome)
			}
			return steps.Reading{Result: result, At: in.Now}
		},
		Record: func(ctx context.Context, reading steps.Reading) error {
			stored, err := Record(ctx, c.Executor, asked, reading)
			if !stored && err == nil {
				c.Wake(key) // Requeue: without a write, no event fires.
			}
			return err
		},
	}
}

// Record stores a reading, or drops it if it is unimportant or the namespace's write budget is used up.
// Only a failure that counts towards tolerate is retried. The next reading replaces any other.
func Record(ctx context.Context, writer *executor.Executor, asked *steps.Measurement, reading steps.Reading) (stored bool, _ error) {
	news, r := asked.NewsOf(reading), asked.Revision
	if news == steps.NoNews || news == steps.NewValue && !writer.Budget.HasSpare(r.Namespace, r.ReplicationController.Size()) {
		asked.Drop(reading)
		return false, nil
	}
	// Each kind of news has free writes of its own, so that flapping verdicts leave those of the step's end.
	err := writer.WriteRevision(ctx, asked.Answered(reading), fmt.Sprint("query ", news))
	if errors.Is(err, writebudget.ErrExhausted) && news != steps.CountedFailure {
		asked.Drop(reading)
		return false, nil
	}
	asked.SetAwaitsWrite(err != nil && news == steps.CountedFailure)
	return err == nil, err
}
