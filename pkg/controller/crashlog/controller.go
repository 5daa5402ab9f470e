// Package crashlog keeps the last lines of a crashed container with its failed revision, whose pods are about to be deleted.
// They are encrypted, and only the subresource log shows them.
package crashlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/request"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
)

const (
	tailLines   int64 = 30
	maxBytes    int64 = 256 << 10
	readTimeout       = 10 * time.Second
)

// Controller answers the planner's CrashLogRequest.
type Controller struct {
	Cache    *cache.Cache
	Executor *executor.Executor
	Key      serverkey.Source
	// Wake requeues a config.
	Wake func(types.NamespacedName)

	runner request.Runner[string]
}

var _ controller.Syncer = (*Controller)(nil)

// Sync starts to read a log, or stores what was read.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	after, err := c.runner.Sync(ctx, key, request.Kind[string]{Cache: c.Cache, Wake: c.Wake, MayAsk: c.mayAsk, Pending: c.pending})
	return after, errors.Join(err, c.sealPlainLogs(ctx, key))
}

// sealPlainLogs migrates what release 0.2 has stored, on orphans too.
func (c *Controller) sealPlainLogs(ctx context.Context, config types.NamespacedName) error {
	isPlain := func(rc *corev1.ReplicationController) bool { return revision.From(rc).HasPlainCrashLog() }
	if !slices.ContainsFunc(c.Cache.OutlinesOf(config), isPlain) {
		return nil
	}
	key, err := c.Key(ctx)
	if err != nil {
		return err
	}
	for _, rc := range c.Cache.ControllersOf(config) {
		if !isPlain(rc) {
			continue
		}
		r := revision.From(rc).Copy()
		r.SealPlainCrashLog(key)
		if err := c.Executor.WriteRevision(ctx, r, "crash log"); err != nil {
			return fmt.Errorf("encrypting the crash log of %s: %w", r.Name, err)
		}
	}
	return nil
}

func (c *Controller) mayAsk(key types.NamespacedName) bool {
	return slices.ContainsFunc(c.Cache.OutlinesOf(key), func(rc *corev1.ReplicationController) bool { return rollout.MayAwaitCrashLog(revision.From(rc)) })
}

func (c *Controller) pending(in rollout.Input) *request.Request[string] {
	asked := rollout.PendingCrashLog(in)
	if asked == nil {
		return nil
	}
	return &request.Request[string]{
		ID: fmt.Sprint(asked.Pod.UID, asked.Container), Failed: unavailable,
		Record: func(ctx context.Context, output string) error {
			key, err := c.Key(ctx)
			if err != nil {
				return err
			}
			return c.Executor.Run(ctx, in.Config, asked.Answer(key, output))
		},
		Perform: func(ctx context.Context) string { return c.read(ctx, asked) },
	}
}

func (c *Controller) read(ctx context.Context, asked *rollout.CrashLogRequest) string {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	output, err := c.Executor.Host.CoreV1().Pods(asked.Pod.Namespace).GetLogs(asked.Pod.Name, &corev1.PodLogOptions{
		Container: asked.Container, Previous: asked.Previous, TailLines: new(tailLines), LimitBytes: new(maxBytes),
	}).Do(ctx).Raw()
	if err != nil {
		return unavailable(err)
	}
	return string(output)
}

func unavailable(err error) string { return fmt.Sprintf("--> (they are not available: %v)", err) }
