package manager

import (
	"context"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	corelisters "k8s.io/client-go/listers/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	configcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/config"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/configcopy"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/crashlog"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/deployerpod"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/deployment"
	notifycontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/notify"
	triggercontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/trigger"
	"github.com/dc-apiserver/dc-apiserver/pkg/copyclient"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// workers is the number of workers of each controller. One namespace gets at most five.
const workers = 20

// term is one period of holding the lease. It starts from a fresh cache, since another leader may have written meanwhile.
type term struct {
	*Manager
	watcher  *cache.Watcher
	cache    *cache.Cache
	recorder record.EventRecorder
	executor *executor.Executor
	budget   *writebudget.Budget
	sources  *configcopy.HostStore
	copies   *configcopy.Keeper
}

func (m *Manager) lead(ctx context.Context, afterOutage bool) {
	t := &term{Manager: m, watcher: cache.NewWatcherFrom(m.Host, m.StoredConfigs, types.NamespacedName{}), recorder: controller.NewRecorder(ctx, m.Host, version.Component)}
	t.cache, t.budget = t.watcher.Cache, writebudget.New(clock.RealClock{})
	t.cache.Policies = m.Policies.Selecting
	t.budget.Deferred = m.Metrics.WriteDeferred
	t.executor = &executor.Executor{Host: m.Host, Configs: m.Configs.AppsV1(), Recorder: t.recorder, Journal: t.cache, Budget: t.budget}
	t.watcher.WatchServices(m.Host)
	t.watcher.OnRevisionChange(m.Metrics.RevisionChanged)
	t.sources = &configcopy.HostStore{Host: m.Host, Client: copyclient.Client{Metadata: m.Metadata}}
	t.copies = &configcopy.Keeper{Store: t.sources, Key: m.Key, Budget: t.budget}
	configs, others := t.rolloutLoops()
	rollouts := slices.Concat([]*controller.Loop{configs}, others, t.releaseLoops(ctx))
	outside, startSources := t.triggerLoops(ctx, configs)
	notifications := &notifycontroller.Controller{
		Cache: t.cache, Host: m.Host, Sender: m.Notifications, Recorder: t.recorder, Budget: t.budget, Namespace: m.Namespace, Observe: m.Metrics.CountNotification,
	}
	notifications.Listen(t.watcher)
	rollouts = append(rollouts, t.policyLoop(ctx))

	// Run the loops even if Start fails because the context has ended: Run then returns at once, and shuts the queue down.
	var running sync.WaitGroup
	if t.watcher.Start(ctx) == nil {
		klog.FromContext(ctx).Info("Controllers started")
		m.Metrics.Lead(t.cache)
		defer m.Metrics.Lead(nil)
	}
	if afterOutage {
		t.watcher.AfterOutage()
	}
	for _, loop := range rollouts {
		running.Go(func() { loop.Run(ctx, workers) })
	}
	running.Go(func() { notifications.Run(ctx, workers) })
	if t.Routes != nil {
		running.Go(func() { t.Routes.Run(ctx, t.budget, workers) })
	}
	// Rollouts do not wait for the lists of ConfigMaps and Secrets.
	startSources()
	// The first lists leave garbage that an idle server would hold for minutes.
	go debug.FreeOSMemory()
	for _, loop := range outside {
		running.Go(func() { loop.Run(ctx, workers) })
	}
	running.Wait()
}

// delays has the kinds that a controller watches, and how long each kind's changes wait for their sync.
type delays = map[cache.Kind]time.Duration

func (t *term) loop(name string, syncer controller.Syncer, watched delays) *controller.Loop {
	loop := controller.NewLoop(name, syncer)
	t.watcher.Listen(func(kind cache.Kind, config types.NamespacedName) {
		if delay, watches := watched[kind]; watches {
			loop.AddAfter(config, delay)
		}
	})
	return loop
}

func (t *term) rolloutLoops() (configs *controller.Loop, others []*controller.Loop) {
	deployments := &deployment.Controller{Cache: t.cache, Executor: t.executor, Deployer: t.Deployer}
	deploymentLoop := t.loop("deployment", deployments, deployment.Delays)
	deployments.Wake = deploymentLoop.Add
	crashLogs := &crashlog.Controller{Cache: t.cache, Executor: t.executor, Key: t.Key}
	crashLogLoop := t.loop("crashlog", crashLogs, delays{cache.Revision: 0})
	crashLogs.Wake = crashLogLoop.Add
	configs = t.loop("config", &configcontroller.Controller{
		Cache: t.cache, Host: t.Host, Configs: t.Configs.AppsV1(), Status: t.Store, CountUpdates: configcontroller.NewCountLimiter(clock.RealClock{}),
		Recorder: t.recorder, DefaultExecutor: t.DefaultExecutor, Copies: t.copies,
		Namespaces: corelisters.NewNamespaceLister(t.Namespaces.GetIndexer()), Budget: t.budget,
	}, configcontroller.Delays)
	return configs, []*controller.Loop{
		deploymentLoop, crashLogLoop, t.loop("deployerpod", &deployerpod.Controller{Cache: t.cache, Executor: t.executor}, deployerpod.Delays),
	}
}

// triggerLoops returns the trigger controllers, and a function that starts their own informers and waits for them to sync.
func (t *term) triggerLoops(ctx context.Context, configs *controller.Loop) ([]*controller.Loop, func()) {
	writer := func(reason string) *triggercontroller.Writer {
		return &triggercontroller.Writer{Cache: t.cache, Store: t.Store, Budget: t.budget, Reason: reason}
	}
	images := &triggercontroller.Images{Cache: t.cache, Writer: writer(triggercontroller.ReasonImageChange), Locator: t.Images, Interval: t.PollInterval}
	reload := &triggercontroller.Reload{Cache: t.cache, Writer: writer(triggercontroller.ReasonReload), Store: t.sources, Key: t.Key}
	tags := &triggercontroller.Tags{Cache: t.cache, Executor: t.executor, Locator: t.Images}
	imageLoop, reloadLoop := t.loop("images", images, delays{cache.Config: 0}), t.loop("reload", reload, delays{cache.Config: 0})
	tagLoop := t.loop("tags", tags, delays{cache.Config: 0, cache.Revision: 0})
	images.Poller, tags.Wake = triggercontroller.NewPoller(t.Images, imageLoop.Add), tagLoop.Add

	resolveAnew := func(namespace string) {
		for _, config := range t.cache.ConfigsIn(namespace) {
			if len(config.Spec.ImageTriggers()) > 0 {
				imageLoop.Add(cache.KeyOf(config))
			}
		}
	}
	copyChanged := func(config types.NamespacedName) {
		t.copies.Changed(config)
		configs.Add(config)
	}
	sources := triggercontroller.NewSources(t.Metadata, copyChanged, func(namespace string, source references.Object) {
		if source.Kind == references.Secret {
			resolveAnew(namespace)
		}
		for _, config := range t.cache.ConfigsIn(namespace) {
			if trigger.Reloads(config) {
				reloadLoop.Add(cache.KeyOf(config))
			}
			// Its revision may wait for this object, to copy it.
			if config.Status.Condition(appsv1.DeploymentProgressing).Reason == appsv1.ReasonRevisionCreateError {
				configs.Add(cache.KeyOf(config))
			}
			// The object may have the data of a deleted copy again.
			if config.Status.Condition(appsv1.DeploymentConfigurationLost).Status != "" {
				copyChanged(cache.KeyOf(config))
			}
		}
	})
	images.Sources, reload.Sources = sources, sources

	loops := []*controller.Loop{imageLoop, reloadLoop, tagLoop}
	if t.Streams != nil {
		loops = append(loops, t.Streams.Loops(ctx, t.recorder, t.budget, images.Followers.Waker(imageLoop.Add))...)
	}
	return loops, func() {
		// A trigger may name an image stream of any namespace.
		listen(ctx, t.Namespaces, triggercontroller.OnRegistryChange(func() { resolveAnew(metav1.NamespaceAll) }))
		listen(ctx, t.Accounts, controller.OnChange(func(account toolscache.ObjectName) { resolveAnew(account.Namespace) }))
		sources.Start(ctx)
		toolscache.WaitFor(ctx, "", t.Namespaces.HasSyncedChecker(), t.Accounts.HasSyncedChecker())
	}
}

// listen adds a handler until the context ends. An informer refuses only when the server is stopping.
func listen(ctx context.Context, informer toolscache.SharedIndexInformer, handler toolscache.ResourceEventHandler) {
	if added, err := informer.AddEventHandler(handler); err == nil {
		context.AfterFunc(ctx, func() { utilruntime.HandleError(informer.RemoveEventHandler(added)) })
	}
}
