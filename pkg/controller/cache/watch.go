package cache

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Kind is the kind of object whose change concerns a config.
type Kind int

// The kinds that a cache holds.
const (
	Config Kind = iota
	Revision
	Pod
	Helper
	Warning
	Service
	Policy
)

// Listener is called for each change, after the cache has stored it. It must not block.
type Listener func(Kind, types.NamespacedName)

// Watcher keeps a Cache up to date.
type Watcher struct {
	*Cache
	// informers has one for each Kind, in their order.
	informers []toolscache.SharedIndexInformer
	listeners []Listener
}

// NewWatcher watches one config, or all if scope is empty.
func NewWatcher(host kubernetes.Interface, configs versioned.Interface, scope types.NamespacedName) *Watcher {
	onlyConfig := fields.Everything()
	if scope.Name != "" {
		onlyConfig = fields.OneTermEqualSelector(metav1.ObjectNameField, scope.Name)
	}
	return NewWatcherFrom(host, toolscache.NewListWatchFromClient(configs.AppsV1().RESTClient(), "deploymentconfigs", scope.Namespace, onlyConfig), scope)
}

// NewWatcherFrom is NewWatcher with another source of configs. The source may share their maps and templates: those are never changed.
func NewWatcherFrom(host kubernetes.Interface, configs toolscache.ListerWatcher, scope types.NamespacedName) *Watcher {
	w := &Watcher{Cache: New(clock.RealClock{})}
	// The server watches all ReplicationControllers, because it has to release a revision that has lost its label.
	onlyRevisions, onlyPods := "", revision.PodConfigLabel
	if scope.Name != "" {
		onlyRevisions = labels.Set{revision.ConfigLabel: scope.Name}.String()
		onlyPods = labels.Set{revision.PodConfigLabel: scope.Name}.String()
	}
	from := func(resource, labelSelector, fieldSelector string) *toolscache.ListWatch {
		return toolscache.NewFilteredListWatchFromClient(host.CoreV1().RESTClient(), resource, scope.Namespace, func(options *metav1.ListOptions) {
			options.LabelSelector, options.FieldSelector = labelSelector, fieldSelector
		})
	}
	// Back-off and scheduling failures are read from the pod's status, which unlike an event is never out of date.
	const podWarnings = "type=Warning,involvedObject.kind=Pod,reason!=BackOff,reason!=FailedScheduling"

	w.Configs = follow(w, Config, configs, KeyOf, namespaceIndex())
	w.Controllers = follow(w, Revision, w.listInPages(from("replicationcontrollers", onlyRevisions, "")), configOfRC, configIndex(configOfRC))
	w.Pods = follow(w, Pod, from("pods", onlyPods+","+revision.PodRevisionLabel, ""), configOfPod, configIndex(configOfPod))
	w.Helpers = follow(w, Helper, from("pods", revision.HelperLabel, ""), configOfHelper, configIndex(configOfHelper))
	w.Warnings = follow(w, Warning, from("events", "", podWarnings), w.configOfWarning, warningIndex())
	return w
}

// WatchServices adds the Services of all namespaces, which a deployer pod may not read. Call it before Start.
func (w *Watcher) WatchServices(host kubernetes.Interface) {
	source := toolscache.NewListWatchFromClient(host.CoreV1().RESTClient(), "services", metav1.NamespaceAll, fields.Everything())
	w.Services = follow(w, Service, source, func(*corev1.Service) types.NamespacedName { return types.NamespacedName{} }, namespaceIndex())
	// A Service concerns several configs.
	_, err := w.informers[Service].AddEventHandler(controller.OnChange(func(service toolscache.ObjectName) {
		for _, config := range w.ConfigsIn(service.Namespace) {
			if plan, _ := release.Of(config); plan.Service != "" || config.Status.Condition(appsv1.DeploymentStalled).Status == corev1.ConditionTrue {
				w.tell(Service, KeyOf(config))
			}
		}
	}))
	utilruntime.Must(err) // Only an informer that has stopped refuses.
}

// PoliciesChanged tells the listeners of each config with an unfinished rollout, in one namespace or in all.
func (w *Watcher) PoliciesChanged(namespace string) {
	for _, config := range w.ConfigsIn(namespace) {
		if key := KeyOf(config); w.RollsOut(key, func(*revision.Revision) bool { return true }) {
			w.tell(Policy, key)
		}
	}
}

func (w *Watcher) tell(kind Kind, config types.NamespacedName) {
	for _, listener := range w.listeners {
		listener(kind, config)
	}
}

// Listen adds a listener. Call it before Start.
func (w *Watcher) Listen(listener Listener) { w.listeners = append(w.listeners, listener) }

// OnRevisionChange adds a listener that gets a changed revision's old and new state. Call it before Start.
func (w *Watcher) OnRevisionChange(changed func(before, after *revision.Revision)) {
	_, err := w.informers[Revision].AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		if r := revision.From(wholeRC(after)); r != nil && r.Labelled() {
			changed(revision.From(wholeRC(before)), r)
		}
	}})
	utilruntime.Must(err) // Only an informer that has stopped refuses.
}

// Start watches until the context ends, and returns once the cache is filled.
func (w *Watcher) Start(ctx context.Context) error {
	var filled []toolscache.DoneChecker
	for _, informer := range w.informers {
		go informer.RunWithContext(ctx)
		filled = append(filled, informer.HasSyncedChecker())
	}
	if !toolscache.WaitFor(ctx, "", filled...) {
		return context.Cause(ctx)
	}
	w.started = w.clock.Now()
	return nil
}

func follow[T any, P interface {
	*T
	runtime.Object
}](w *Watcher, kind Kind, source toolscache.ListerWatcher, configOf configFinder[P], indexers toolscache.Indexers) toolscache.Indexer {
	informer := toolscache.NewSharedIndexInformer(source, P(new(T)), 0, indexers)
	utilruntime.Must(informer.SetTransform(func(object any) (any, error) { return w.Shrink(kind, object.(runtime.Object)) }))
	tell := func(object any) {
		if tombstone, missed := object.(toolscache.DeletedFinalStateUnknown); missed {
			object = tombstone.Obj
		}
		if key := configOf(outlineOf[P](object)); key.Name != "" {
			w.tell(kind, key)
		}
	}
	_, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: tell, DeleteFunc: tell,
		UpdateFunc: func(before, after any) {
			if configOf(outlineOf[P](before)) != configOf(outlineOf[P](after)) {
				tell(before)
			}
			tell(after)
		},
	})
	utilruntime.Must(err) // Only an informer that has stopped refuses.
	w.informers = append(w.informers, informer)
	return informer.GetIndexer()
}
