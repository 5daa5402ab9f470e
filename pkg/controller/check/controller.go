// Package check asks Prometheus for the checks of a release plan, and records their verdicts on the revision.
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
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

// Source answers queries. Client is the real one.
type Source interface {
	Values(ctx context.Context, namespace, query string) ([]float64, error)
}

// Controller runs one query of a config at a time.
type Controller struct {
	Cache    *cache.Cache
	Executor *executor.Executor
	Source   Source
	// Wake requeues a config.
	Wake func(types.NamespacedName)
	// Observe hears the outcome of each query.
	Observe func(revision.CheckOutcome)

	runner request.Runner[steps.Reading]
	// unstored maps a config's key to its *steps.Unstored. A new leader lacks it, and so merely asks early.
	unstored sync.Map
}

var _ controller.Syncer = (*Controller)(nil)

// Sync starts the query that is due, or stores its answer.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	mayAsk := c.Cache.Config(key) != nil && c.Cache.RollsOut(key, steps.MayQuery)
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
	asked := steps.NextQuery(in.Revisions, int(in.Config.Spec.Replicas), found.(*steps.Unstored))
	if asked == nil {
		return nil
	}
	failed := func(err error) steps.Reading {
		return steps.Reading{Outcome: revision.CheckError, Detail: err.Error(), At: in.Now}
	}
	return &request.Request[steps.Reading]{
		ID: asked.ID, NotBefore: asked.NotBefore, Failed: failed,
		Perform: func(ctx context.Context) (reading steps.Reading) {
			if values, err := c.Source.Values(ctx, key.Namespace, asked.Text); err != nil {
				reading = failed(err)
			} else {
				reading.Outcome, reading.Detail = steps.Judge(asked.Check.Query, values)
			}
			if reading.At = in.Now; ctx.Err() == nil {
				c.Observe(reading.Outcome)
			}
			return reading
		},
		Record: func(ctx context.Context, reading steps.Reading) error {
			stored, err := Record(ctx, c.Executor, asked, reading)
			if !stored && err == nil {
				c.Wake(key) // No write brings the next sync.
			}
			return err
		},
	}
}

// Record stores a reading if it matters enough for what the namespace has left of its write budget.
// Only a failure that counts is worth an error and a retry: the next reading replaces any other.
func Record(ctx context.Context, writer *executor.Executor, asked *steps.QueryRequest, reading steps.Reading) (stored bool, _ error) {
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
