// Package deployer runs one rollout from inside its deployer pod, with the planner that the server uses.
package deployer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/snapshot"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

// outputGrace is how long the end of the rollout waits for the last of a hook's output.
const outputGrace = 5 * time.Second

// Deployer is one call of openshift-deploy.
type Deployer struct {
	Host      kubernetes.Interface
	Configs   versioned.Interface
	Namespace string
	Driver    rollout.Driver
	Out       io.Writer
}

// Run returns when the rollout has succeeded, failed or come as far as Driver.Until. Errors of the API are retried.
func (d *Deployer) Run(ctx context.Context) error {
	config, _, ok := revision.ParseName(d.Driver.Revision)
	if !ok {
		return fmt.Errorf("%q is not the name of a revision, such as web-2", d.Driver.Revision)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	key := types.NamespacedName{Namespace: d.Namespace, Name: config}
	watcher := snapshot.NewWatcher(d.Host, d.Configs, key)
	work := &work{
		driver: d.Driver, cache: watcher.Cache, verdict: make(chan rollout.Verdict, 1),
		output: newOutput(ctx, d.Host.CoreV1().Pods(d.Namespace), d.Out),
		executor: &executor.Executor{
			Host: d.Host, Configs: d.Configs.AppsV1(), Journal: watcher.Cache,
			Recorder: controller.NewRecorder(ctx, d.Host, "deployer"),
		},
	}
	loop := controller.NewLoop("deployer", work)
	watcher.Listen(func(snapshot.Kind, types.NamespacedName) { loop.Add(key) })
	if err := watcher.Start(ctx); err != nil {
		return err
	}
	loop.Add(key)
	go loop.Run(ctx, 1)

	select {
	case <-ctx.Done():
		return errors.New("interrupted before the rollout ended")
	case verdict := <-work.verdict:
		work.output.finish(outputGrace)
		if verdict.Stopped {
			_, err := fmt.Fprintf(d.Out, "--> Reached %s\n", d.Driver.Until)
			return err
		}
		return verdict.Err
	}
}

// work is the deployer's controller. Its loop has one worker.
type work struct {
	driver   rollout.Driver
	cache    *snapshot.Cache
	executor *executor.Executor
	output   *output
	verdict  chan rollout.Verdict
	over     bool
}

func (w *work) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if w.over {
		return 0, nil
	}
	if config := w.cache.Config(key); config == nil || config.DeletionTimestamp != nil {
		w.end(rollout.Verdict{Err: fmt.Errorf("the config %s does not exist", key)})
		return 0, nil
	}
	return w.cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		if target := in.Revisions.Newest(); target != nil && target.Name == w.driver.Revision {
			w.output.show(target)
		}
		plan, verdict := rollout.Drive(in, w.driver)
		// The verdict counts once nothing is left to write, so its last lines are stored and shown.
		if verdict.Over && len(plan.Steps) == 0 {
			w.end(verdict)
		}
		return plan.After, w.executor.Run(ctx, in.Config, plan.Steps...)
	})
}

func (w *work) end(verdict rollout.Verdict) {
	w.over = true
	w.verdict <- verdict
}
