package dashboard

import (
	"context"
	"errors"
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
	scope
	informers []cache.SharedIndexInformer

	lock sync.Mutex
	// lost has the error of each namespace whose watch cannot be started again.
	lost map[string]error
	// listeners get the key of each config that changes, and the zero key when a watch is lost or back.
	listeners map[*func(types.NamespacedName)]bool
}

func watchFleet(ctx context.Context, client userclient.Client, within scope) *fleet {
	f := &fleet{scope: within, lost: map[string]error{}, listeners: map[*func(types.NamespacedName)]bool{}}
	for _, namespace := range within.namespaces {
		configs := client.Apps.DeploymentConfigs(namespace)
		informer := cache.NewSharedIndexInformer(&cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				list, err := configs.List(ctx, options)
				f.noteWatch(namespace, err)
				return list, err
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				changes, err := configs.Watch(ctx, options)
				// A cluster that cannot start a watch with the existing objects is asked for a list next.
				if err == nil || options.SendInitialEvents == nil || !apierrors.IsInvalid(err) {
					f.noteWatch(namespace, err)
				}
				return changes, err
			},
		}, &appsv1.DeploymentConfig{}, 0, nil)
		tell := func(object any) {
			if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
				f.tell(name.AsNamespacedName())
			}
		}
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: tell, DeleteFunc: tell, UpdateFunc: func(_, object any) { tell(object) }})
		utilruntime.Must(errors.Join(err, informer.SetTransform(func(object any) (any, error) { // Only an informer that has started refuses.
			if config, isConfig := object.(*appsv1.DeploymentConfig); isConfig {
				return rowOf(config), nil
			}
			return object, nil
		})))
		f.informers = append(f.informers, informer)
		go informer.RunWithContext(ctx)
		go func() {
			cache.WaitFor(ctx, "", informer.HasSyncedChecker())
			f.tell(types.NamespacedName{})
		}()
	}
	return f
}

func (f *fleet) noteWatch(namespace string, err error) {
	f.lock.Lock()
	if delete(f.lost, namespace); err != nil {
		f.lost[namespace] = err
	}
	f.lock.Unlock()
	f.tell(types.NamespacedName{})
}

// problem is why the fleet may be out of date, or nil.
func (f *fleet) problem() error {
	f.lock.Lock()
	defer f.lock.Unlock()
	for _, namespace := range f.namespaces {
		if err := f.lost[namespace]; err != nil {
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
	complete = true
	for _, informer := range f.informers {
		complete = (informer.HasSynced() || cache.WaitFor(ctx, "", informer.HasSyncedChecker())) && complete
		for _, object := range informer.GetStore().List() {
			rows = append(rows, object.(*row))
		}
	}
	return rows, complete
}
