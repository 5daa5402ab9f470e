package project

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
)

// selection leaves out paging, because a continue token names a namespace that the caller may not be allowed to see.
func selection(options *metainternalversion.ListOptions) metav1.ListOptions {
	return metav1.ListOptions{
		LabelSelector: cmp.Or(options.LabelSelector, labels.Everything()).String(), FieldSelector: cmp.Or(options.FieldSelector, fields.Everything()).String(),
	}
}

func (r *projectREST) List(ctx context.Context, options *metainternalversion.ListOptions) (runtime.Object, error) {
	namespaces, err := r.namespaces.List(ctx, selection(options))
	if err != nil {
		return nil, err
	}
	visible, err := r.access.visible(ctx, namespaces.Items)
	if err != nil {
		return nil, err
	}
	list := &projectv1.ProjectList{ListMeta: metav1.ListMeta{ResourceVersion: namespaces.ResourceVersion}, Items: []projectv1.Project{}}
	for i := range visible {
		list.Items = append(list.Items, *projectOf(&visible[i]))
	}
	return list, nil
}

// Watch reviews the caller's access at each change of a namespace. A new RoleBinding alone causes no event.
func (r *projectREST) Watch(ctx context.Context, options *metainternalversion.ListOptions) (watch.Interface, error) {
	shown := sets.New[string]()
	if !ptr.Deref(options.SendInitialEvents, options.ResourceVersion == "" || options.ResourceVersion == "0") {
		listed, err := r.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, project := range listed.(*projectv1.ProjectList).Items {
			shown.Insert(project.Name)
		}
	}
	wanted := selection(options)
	wanted.ResourceVersion, wanted.ResourceVersionMatch = options.ResourceVersion, options.ResourceVersionMatch
	wanted.SendInitialEvents, wanted.AllowWatchBookmarks = options.SendInitialEvents, options.AllowWatchBookmarks
	namespaces, err := r.namespaces.Watch(ctx, wanted)
	if err != nil {
		return nil, err
	}
	events := make(chan watch.Event)
	projects := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer namespaces.Stop()
		for event := range namespaces.ResultChan() {
			if event, pass := r.translate(ctx, event, shown); pass {
				select {
				case events <- event:
				case <-projects.StopChan():
					return
				}
			}
		}
	}()
	return projects, nil
}

// translate keeps the names of the projects that the caller has been shown.
func (r *projectREST) translate(ctx context.Context, event watch.Event, shown sets.Set[string]) (_ watch.Event, pass bool) {
	namespace, isNamespace := event.Object.(*corev1.Namespace)
	if !isNamespace {
		return event, true
	}
	event.Object = projectOf(namespace)
	if event.Type == watch.Bookmark {
		return event, true
	}
	// A namespace that is being deleted loses its RoleBindings first. Whoever saw it sees it to its end.
	wasShown := shown.Has(namespace.Name)
	allowed := wasShown && namespace.DeletionTimestamp != nil
	if !allowed {
		var err error
		if allowed, err = r.access.allows(ctx, onNamespace("get", namespace.Name)); err != nil {
			return watch.Event{Type: watch.Error, Object: &apierrors.NewServiceUnavailable(err.Error()).ErrStatus}, true
		}
	}
	if allowed && event.Type != watch.Deleted {
		shown.Insert(namespace.Name)
		return event, true
	}
	shown.Delete(namespace.Name)
	if event.Type = watch.Deleted; !allowed {
		event.Object = projectOf(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace.Name, UID: namespace.UID, ResourceVersion: namespace.ResourceVersion}})
	}
	return event, allowed || wasShown
}
