package deploymentconfig

import (
	"context"

	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// ListerWatcher feeds an informer in this process with all configs, without encoding them.
// The configs share memory with the watch cache, so they must not be changed.
func (s *Storage) ListerWatcher() cache.ListerWatcher {
	return listThenWatch{&cache.ListWatch{ListWithContextFunc: s.listAll, WatchFuncWithContext: s.watchAll}}
}

type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// listAll always lists consistently. The informer's own options would accept a watch cache that lacks the last leader's writes.
func (s *Storage) listAll(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	found, err := s.List(genericrequest.WithNamespace(ctx, metav1.NamespaceAll), &metainternalversion.ListOptions{})
	if err != nil {
		return nil, err
	}
	list := &appsv1.DeploymentConfigList{}
	return list, Scheme.Convert(found, list, nil)
}

func (s *Storage) watchAll(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	stored, err := s.Watch(genericrequest.WithNamespace(ctx, metav1.NamespaceAll),
		&metainternalversion.ListOptions{ResourceVersion: options.ResourceVersion, AllowWatchBookmarks: options.AllowWatchBookmarks})
	if err != nil {
		return nil, err
	}
	// watch.Filter would leave its goroutine behind if the informer stopped with an event unread.
	events := make(chan watch.Event)
	converted := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer stored.Stop()
		for {
			select {
			case <-converted.StopChan():
				return
			case event, open := <-stored.ResultChan():
				if !open {
					return
				}
				select {
				case <-converted.StopChan():
				case events <- eventAsV1(event):
				}
			}
		}
	}()
	return converted, nil
}

func eventAsV1(event watch.Event) watch.Event {
	if cached, is := event.Object.(runtime.CacheableObject); is {
		event.Object = cached.GetObject()
	}
	if config, is := event.Object.(*apps.DeploymentConfig); is {
		event.Object = asV1(config)
	}
	return event
}
