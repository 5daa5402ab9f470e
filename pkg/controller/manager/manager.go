// Package manager runs the controllers on one shared cache, in whichever server holds the lease.
package manager

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	configcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/config"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/deployerpod"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/deployment"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/snapshot"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

const (
	// Component is the name under which the controllers write and send events.
	Component = "dc-apiserver"
	workers   = 5
)

// Manager holds what the controllers need.
type Manager struct {
	Host    kubernetes.Interface
	Configs versioned.Interface
	// Namespace is the server's own, which holds the lease. Identity is this server's name in it.
	Namespace, Identity string

	DefaultExecutor extension.Executor
	Deployer        rollout.DeployerSettings
}

// Run campaigns for the lease until the context ends. A server that loses it keeps serving the API and campaigns again.
func (m *Manager) Run(ctx context.Context) {
	for ctx.Err() == nil {
		m.campaign(ctx)
	}
}

func (m *Manager) campaign(ctx context.Context) {
	// The lease is given up only after the controllers have stopped, so that two never work at once.
	election, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	terms, ended := make(chan context.Context, 1), make(chan struct{})
	go func() {
		defer close(ended)
		leaderelection.RunOrDie(election, leaderelection.LeaderElectionConfig{
			Name: Component,
			Lock: &resourcelock.LeaseLock{
				LeaseMeta:  metav1.ObjectMeta{Namespace: m.Namespace, Name: Component},
				Client:     m.Host.CoordinationV1(),
				LockConfig: resourcelock.ResourceLockConfig{Identity: m.Identity},
			},
			LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
			ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) { terms <- term },
				OnStoppedLeading: func() {},
			},
		})
	}()
	select {
	case <-ctx.Done():
	case term := <-terms:
		leading, stop := context.WithCancel(ctx)
		defer stop()
		context.AfterFunc(term, stop)
		m.lead(leading)
	}
	resign()
	<-ended
}

// lead starts from a fresh cache, since another leader may have written since this server's last term.
func (m *Manager) lead(ctx context.Context) {
	watcher := snapshot.NewWatcher(m.Host, m.Configs, types.NamespacedName{})
	recorder := controller.NewRecorder(ctx, m.Host, Component)
	steps := &executor.Executor{Host: m.Host, Configs: m.Configs.AppsV1(), Recorder: recorder, Journal: watcher.Cache}

	var running sync.WaitGroup
	defer running.Wait()
	filled := make(chan struct{})
	run := func(name string, syncer controller.Syncer, kinds ...snapshot.Kind) *controller.Loop {
		loop := controller.NewLoop(name, syncer)
		watcher.Listen(func(kind snapshot.Kind, config types.NamespacedName) {
			if slices.Contains(kinds, kind) {
				loop.Add(config)
			}
		})
		running.Go(func() {
			select {
			case <-filled:
			case <-ctx.Done():
			}
			loop.Run(ctx, workers)
		})
		return loop
	}
	run("config", &configcontroller.Controller{
		Cache: watcher.Cache, Host: m.Host, Configs: m.Configs.AppsV1(), Recorder: recorder, DefaultExecutor: m.DefaultExecutor,
	}, snapshot.Config, snapshot.Revision, snapshot.Pod, snapshot.Helper, snapshot.Warning)
	run("deployment", &deployment.Controller{Cache: watcher.Cache, Executor: steps, Deployer: m.Deployer},
		snapshot.Config, snapshot.Revision, snapshot.Pod, snapshot.Helper)
	run("deployerpod", &deployerpod.Controller{Cache: watcher.Cache, Executor: steps},
		snapshot.Config, snapshot.Revision, snapshot.Helper)

	if watcher.Start(ctx) == nil {
		klog.FromContext(ctx).Info("Controllers started")
		close(filled)
	}
}
