package cache

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/intern"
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
)

// Listener hears of each change, once the cache shows it. It must not block.
type Listener func(Kind, types.NamespacedName)

// Watcher keeps a Cache up to date.
type Watcher struct {
	*Cache
	// informers has one for each Kind, in their order.
	informers   []cache.SharedIndexInformer
	listeners   []Listener
	savesMemory bool
}

// NewWatcher watches one config, or all if scope is empty.
func NewWatcher(host kubernetes.Interface, configs versioned.Interface, scope types.NamespacedName) *Watcher {
	onlyConfig := fields.Everything()
	if scope.Name != "" {
		onlyConfig = fields.OneTermEqualSelector(metav1.ObjectNameField, scope.Name)
	}
	return NewWatcherFrom(host, cache.NewListWatchFromClient(configs.AppsV1().RESTClient(), "deploymentconfigs", scope.Namespace, onlyConfig), scope)
}

// NewWatcherFrom is NewWatcher with another source of the scope's configs. It changes nothing that they point to.
func NewWatcherFrom(host kubernetes.Interface, configs cache.ListerWatcher, scope types.NamespacedName) *Watcher {
	w := &Watcher{Cache: New(clock.RealClock{})}
	// Not all revisions have their label: one that lost it has to be released.
	onlyRevisions, onlyPods := "", revision.PodConfigLabel
	if scope.Name != "" {
		onlyRevisions = labels.Set{revision.ConfigLabel: scope.Name}.String()
		onlyPods = labels.Set{revision.PodConfigLabel: scope.Name}.String()
	}
	from := func(resource, labelSelector, fieldSelector string) *cache.ListWatch {
		return cache.NewFilteredListWatchFromClient(host.CoreV1().RESTClient(), resource, scope.Namespace, func(options *metav1.ListOptions) {
			options.LabelSelector, options.FieldSelector = labelSelector, fieldSelector
		})
	}
	// The pod's status has back-off and scheduling failures, and unlike an event it is never out of date.
	const podWarnings = "type=Warning,involvedObject.kind=Pod,reason!=BackOff,reason!=FailedScheduling"

	// An informer transforms an object before its store or any handler has it.
	noteAndTrimHelper := func(pod *corev1.Pod) {
		w.noteStopping(pod)
		trimHelper(pod)
	}

	w.Configs = follow(w, Config, configs, KeyOf, inPlace(w.keepConfig), namespaceIndex())
	w.Controllers = follow(w, Revision, w.listInPages(from("replicationcontrollers", onlyRevisions, "")), configOfController, w.keepController, configIndex(configOfController))
	w.Pods = follow(w, Pod, from("pods", onlyPods+","+revision.PodRevisionLabel, ""), configOfPod, inPlace(trimPod), configIndex(configOfPod))
	w.Helpers = follow(w, Helper, from("pods", revision.HelperLabel, ""), configOfHelper, inPlace(noteAndTrimHelper), configIndex(configOfHelper))
	w.Warnings = follow(w, Warning, from("events", "", podWarnings), w.configOfWarning, inPlace(trimWarning), warningIndex())
	return w
}

// SaveMemory keeps the revisions that are not rolling out compressed, so they have to be read through ControllersOf and not
// from Controllers. Configs lose kubectl's copy of their manifest, so none may be written back. Call it before Start.
func (w *Watcher) SaveMemory() { w.savesMemory = true }

func (w *Watcher) keepConfig(config *appsv1.DeploymentConfig) {
	w.noteOrphaning(config)
	if trimConfig(config); w.savesMemory {
		config.Annotations = maps.Clone(config.Annotations)
		delete(config.Annotations, corev1.LastAppliedConfigAnnotation)
		config.Spec.Template = intern.Template(config.Spec.Template)
	}
}

func (w *Watcher) keepController(rc *corev1.ReplicationController) (runtime.Object, error) {
	trimController(rc)
	if r := revision.From(rc); !w.savesMemory || r == nil || r.Phase().Active() {
		return rc, nil
	}
	return pack(rc)
}

// Listen adds a listener. Call it before Start.
func (w *Watcher) Listen(listener Listener) { w.listeners = append(w.listeners, listener) }

// OnRevisionChange adds a listener for both forms of a revision that has changed. Call it before Start.
func (w *Watcher) OnRevisionChange(changed func(before, after *revision.Revision)) {
	_, err := w.informers[Revision].AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		if r := revision.From(wholeController(after)); r != nil && r.Labelled() {
			changed(revision.From(wholeController(before)), r)
		}
	}})
	utilruntime.Must(err) // Only an informer that has stopped refuses.
}

// Start watches until the context ends, and returns once the cache is filled.
func (w *Watcher) Start(ctx context.Context) error {
	var filled []cache.DoneChecker
	for _, informer := range w.informers {
		go informer.RunWithContext(ctx)
		filled = append(filled, informer.HasSyncedChecker())
	}
	if !cache.WaitFor(ctx, "", filled...) {
		return context.Cause(ctx)
	}
	w.started = w.clock.Now()
	return nil
}

func follow[T any, P interface {
	*T
	runtime.Object
}](w *Watcher, kind Kind, source cache.ListerWatcher, ownerOf owner[P], keep transform[P], indexers cache.Indexers) cache.Indexer {
	informer := cache.NewSharedIndexInformer(source, P(new(T)), 0, indexers)
	utilruntime.Must(informer.SetTransform(func(object any) (any, error) {
		// What a list has packed is transformed a second time.
		if received, isNew := object.(P); isNew {
			return keep(received)
		}
		return object, nil
	}))
	tell := func(object any) {
		if tombstone, missed := object.(cache.DeletedFinalStateUnknown); missed {
			object = tombstone.Obj
		}
		if key := ownerOf(outlineOf[P](object)); key.Name != "" {
			for _, listener := range w.listeners {
				listener(kind, key)
			}
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: tell, DeleteFunc: tell,
		UpdateFunc: func(before, after any) {
			if ownerOf(outlineOf[P](before)) != ownerOf(outlineOf[P](after)) {
				tell(before)
			}
			tell(after)
		},
	})
	utilruntime.Must(err) // Only an informer that has stopped refuses.
	w.informers = append(w.informers, informer)
	return informer.GetIndexer()
}
