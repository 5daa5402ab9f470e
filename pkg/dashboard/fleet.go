package dashboard

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
)

// row is what the fleet keeps of a config.
type row struct {
	metav1.ObjectMeta
	State         state
	Cause, Images string
	Ready, Wanted int
	Revision      int64
}

func rowOf(config *appsv1.DeploymentConfig) *row {
	state, cause := stateOf(config)
	return &row{
		ObjectMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: config.Name, ResourceVersion: config.ResourceVersion},
		State:      state, Cause: cause, Images: status.Images(config.Spec.Template),
		Ready: int(config.Status.ReadyReplicas), Wanted: int(config.Spec.SteadyReplicas()), Revision: config.Status.LatestVersion,
	}
}

// fleet follows the configs of a scope.
type fleet struct {
	client userclient.Client

	lock    sync.Mutex
	guessed bool
	// watches has one for each namespace of the scope.
	watches map[string]*namespaceWatch
	// listeners get the key of each config that changes, and the zero key when a watch is started, stopped, lost or back.
	listeners map[*func(types.NamespacedName)]bool
}

type namespaceWatch struct {
	informer cache.SharedIndexInformer
	stop     context.CancelFunc
	// lost is why it cannot be started again.
	lost error
}

func newFleet(client userclient.Client) *fleet {
	return &fleet{client: client, watches: map[string]*namespaceWatch{}, listeners: map[*func(types.NamespacedName)]bool{}}
}

// setScope starts and stops watches.
func (f *fleet) setScope(ctx context.Context, within scope) {
	defer f.tell(types.NamespacedName{})
	f.lock.Lock()
	defer f.lock.Unlock()
	for namespace, w := range f.watches {
		if !slices.Contains(within.namespaces, namespace) {
			w.stop()
			delete(f.watches, namespace)
		}
	}
	for _, namespace := range within.namespaces {
		if f.watches[namespace] == nil {
			f.watches[namespace] = f.watch(ctx, namespace)
		}
	}
	f.guessed = within.guessed
}

// scope returns what is watched now.
func (f *fleet) scope() scope {
	f.lock.Lock()
	defer f.lock.Unlock()
	return scope{slices.Sorted(maps.Keys(f.watches)), f.guessed}
}

// probeTimeout is how long the cluster has to answer before a watch counts as lost.
const probeTimeout = 5 * time.Second

func (f *fleet) watch(ctx context.Context, namespace string) *namespaceWatch {
	ctx, stop := context.WithCancel(ctx)
	w, configs := &namespaceWatch{stop: stop}, f.client.Apps.DeploymentConfigs(namespace)
	note := func(err error) error {
		f.lock.Lock()
		w.lost = err
		f.lock.Unlock()
		f.tell(types.NamespacedName{})
		return err
	}
	w.informer = cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := configs.List(ctx, options)
			return list, note(err)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			// The client reports no error for a watch that times out, so a list finds out first whether the cluster answers.
			probing, cancel := context.WithTimeout(ctx, probeTimeout)
			defer cancel()
			if _, err := configs.List(probing, metav1.ListOptions{Limit: 1}); err != nil {
				return nil, note(err)
			}
			changes, err := configs.Watch(ctx, options)
			if options.SendInitialEvents != nil && apierrors.IsInvalid(err) {
				return nil, err // The informer asks this cluster for a list instead.
			}
			return changes, note(err)
		},
	}, &appsv1.DeploymentConfig{}, 0, nil)
	tell := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			f.tell(name.AsNamespacedName())
		}
	}
	_, err := w.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: tell, DeleteFunc: tell, UpdateFunc: func(_, object any) { tell(object) }})
	utilruntime.Must(errors.Join(err, w.informer.SetTransform(func(object any) (any, error) { // Only an informer that has started refuses.
		if config, isConfig := object.(*appsv1.DeploymentConfig); isConfig {
			return rowOf(config), nil
		}
		return object, nil
	})))
	go w.informer.RunWithContext(ctx)
	go func() {
		cache.WaitFor(ctx, "", w.informer.HasSyncedChecker())
		f.tell(types.NamespacedName{})
	}()
	return w
}

// problem is why the configs of a namespace, or of any if it is empty, may be out of date.
func (f *fleet) problem(namespace string) error {
	f.lock.Lock()
	defer f.lock.Unlock()
	for _, watched := range slices.Sorted(maps.Keys(f.watches)) {
		if err := f.watches[watched].lost; err != nil && (namespace == "" || watched == "" || watched == namespace) {
			return err
		}
	}
	return nil
}

// listen calls changed until the context ends. changed must not block.
func (f *fleet) listen(ctx context.Context, changed func(types.NamespacedName)) {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.listeners[&changed] = true
	context.AfterFunc(ctx, func() {
		f.lock.Lock()
		defer f.lock.Unlock()
		delete(f.listeners, &changed)
	})
}

func (f *fleet) tell(config types.NamespacedName) {
	f.lock.Lock()
	defer f.lock.Unlock()
	for changed := range f.listeners {
		(*changed)(config)
	}
}

// rows waits a moment for the first lists, and reports whether they are all there.
func (f *fleet) rows(ctx context.Context) (rows []*row, complete bool) {
	ctx, cancel := context.WithTimeout(ctx, 1500*time.Millisecond)
	defer cancel()
	f.lock.Lock()
	watches, complete := slices.Collect(maps.Values(f.watches)), true
	f.lock.Unlock()
	for _, w := range watches {
		informer := w.informer
		complete = (informer.HasSynced() || cache.WaitFor(ctx, "", informer.HasSyncedChecker())) && complete
		for _, object := range informer.GetStore().List() {
			rows = append(rows, object.(*row))
		}
	}
	return rows, complete
}
