// Package query asks Prometheus for the checks of a release plan, and records each value on its revision.
package query

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/internal/controller/request"
	"github.com/dc-apiserver/dc-apiserver/internal/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/snapshot"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

// Controller runs one query of a config at a time.
type Controller struct {
	Cache    *snapshot.Cache
	Executor *executor.Executor
	Client   *Client
	// Wake requeues a config.
	Wake func(types.NamespacedName)

	runner request.Runner[steps.Reading]
}

var _ controller.Syncer = (*Controller)(nil)

// Sync starts the query that is due, or stores its answer.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	return c.runner.Sync(ctx, key, request.Kind[steps.Reading]{
		Cache: c.Cache, Executor: c.Executor, Wake: c.Wake, Pending: c.pending,
		MayAsk: func(key types.NamespacedName) bool { return c.Cache.RollsOut(key, steps.MayQuery) },
	})
}

func (c *Controller) pending(in rollout.Input) *request.Request[steps.Reading] {
	asked := steps.NextQuery(in.Revisions, int(in.Config.Spec.Replicas))
	if asked == nil {
		return nil
	}
	return &request.Request[steps.Reading]{
		ID: asked.ID, NotBefore: asked.NotBefore,
		Record: func(reading steps.Reading) rollout.Step {
			return rollout.UpdateRevision{Revision: asked.Answered(reading)}
		},
		Perform: func(ctx context.Context) steps.Reading {
			values, err := c.Client.Values(ctx, in.Config.Namespace, asked.Text)
			if err != nil {
				return steps.Reading{Outcome: revision.CheckError, Detail: err.Error(), At: in.Now}
			}
			outcome, detail := steps.Judge(asked.Check.Query, values)
			return steps.Reading{Outcome: outcome, Detail: detail, At: in.Now}
		},
	}
}
