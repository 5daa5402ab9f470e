// Package deployer runs one rollout from inside its deployer pod, with the planner that the server uses.
package deployer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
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
	Call      rollout.DeployerCall
	Out       io.Writer

	// connectTimeout is zero for our own deployer, whose silence the controller times out.
	connectTimeout time.Duration
}

// Run returns when the rollout has succeeded, failed or come as far as Call.Until. Errors of the API are retried.
func (d *Deployer) Run(ctx context.Context) error {
	config, _, ok := revision.ParseName(d.Call.Revision)
	if !ok {
		return fmt.Errorf("%q is not the name of a revision, such as web-2", d.Call.Revision)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	key := types.NamespacedName{Namespace: d.Namespace, Name: config}
	watcher := cache.NewWatcher(d.Host, d.Configs, key)
	exits, output := make(chan rollout.Exit, 1), newOutput(ctx, d.Host.CoreV1().Pods(d.Namespace), d.Out)
	work := &Controller{
		Call: d.Call, Cache: watcher.Cache, Show: output.show, End: func(exit rollout.Exit) { exits <- exit },
		Executor: &executor.Executor{
			Host: d.Host, Configs: d.Configs.AppsV1(), Journal: watcher.Cache, Budget: writebudget.New(clock.RealClock{}),
			Recorder: controller.NewRecorder(ctx, d.Host, "deployer"),
		},
	}
	loop := controller.NewLoop("deployer", work)
	watcher.Listen(func(cache.Kind, types.NamespacedName) { loop.Add(key) })
	giveUp := time.AfterFunc(cmp.Or(d.connectTimeout, math.MaxInt64), func() {
		stop(fmt.Errorf("cannot list %s and its pods from the API server for %s; check the network policies and the rights of the service account %s",
			config, d.connectTimeout, revision.DeployerAccount))
	})
	err := watcher.Start(ctx)
	if giveUp.Stop(); err != nil {
		return err
	}
	loop.Add(key)
	go loop.Run(ctx, 1)

	select {
	case <-ctx.Done():
		return errors.New("interrupted before the rollout ended")
	case exit := <-exits:
		output.finish(outputGrace)
		if exit.AtUntil {
			_, err := fmt.Fprintf(d.Out, "--> Reached %s\n", d.Call.Until)
			return err
		}
		return exit.Err
	}
}
