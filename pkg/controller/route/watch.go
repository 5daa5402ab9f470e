package route

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic/dynamicinformer"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// discoveryInterval is how often the host is asked for the resources of Gateway API that it did not serve before.
const discoveryInterval = 3 * time.Second

func newView(c *Controller, loop *controller.Loop) *view {
	v := &view{Controller: c, loop: loop}
	v.host.Store(&informers{})
	v.routes = cache.NewSharedIndexInformer(cache.NewListWatchFromClient(c.Own.RouteV1().RESTClient(), optional.Routes.Resource.Resource, metav1.NamespaceAll, fields.Everything()),
		&routev1.Route{}, 0, cache.Indexers{
			byHost: func(object any) ([]string, error) { return hostKeys(v.claimedHost(object.(*routev1.Route))), nil },
			byService: func(object any) (keys []string, _ error) {
				for _, target := range route.Targets(object.(*routev1.Route)) {
					keys = append(keys, object.(*routev1.Route).Namespace+"/"+target.Name)
				}
				return keys, nil
			},
		})
	onChange(v.routes, func(before, after *routev1.Route) {
		v.wake(cmp.Or(after, before))
		if before == nil || after == nil || before.Generation != after.Generation || !maps.Equal(before.Annotations, after.Annotations) {
			v.wakeHosts(v.claimedHost(cmp.Or(before, after)), v.claimedHost(cmp.Or(after, before)))
		}
	})
	v.services = coreinformers.NewServiceInformer(c.Host, metav1.NamespaceAll, 0, cache.Indexers{byService: func(object any) ([]string, error) {
		if service := object.(*corev1.Service); service.Annotations[extension.MirrorsAnnotation] != "" {
			return []string{service.Namespace + "/" + service.Annotations[extension.MirrorsAnnotation]}, nil
		}
		return nil, nil
	}})
	utilruntime.Must(v.services.SetTransform(trimService))
	onChange(v.services, func(before, after *corev1.Service) {
		service := cmp.Or(after, before)
		v.wake(indexed[*routev1.Route](v.routes, byService, service.Namespace+"/"+service.Name, service.Namespace+"/"+service.Annotations[extension.MirrorsAnnotation])...)
	})
	return v
}

func trimService(object any) (any, error) {
	full := object.(*corev1.Service)
	kept := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion},
		Spec:       corev1.ServiceSpec{Type: full.Spec.Type, Ports: full.Spec.Ports},
	}
	if mirrored := full.Annotations[extension.MirrorsAnnotation]; mirrored != "" {
		kept.Annotations = map[string]string{extension.MirrorsAnnotation: mirrored}
	}
	return kept, nil
}

// onChange passes nil as before for a new object, and as after for a deleted one.
func onChange[T any](informer cache.SharedIndexInformer, changed func(before, after *T)) {
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { changed(nil, object.(*T)) },
		UpdateFunc: func(before, after any) { changed(before.(*T), after.(*T)) },
		DeleteFunc: func(object any) {
			if tombstone, missed := object.(cache.DeletedFinalStateUnknown); missed {
				object = tombstone.Obj
			}
			changed(object.(*T), nil)
		},
	})
	utilruntime.Must(err) // Only an informer that has stopped refuses.
}

func (v *view) wake(routes ...*routev1.Route) {
	for _, r := range routes {
		v.loop.Add(types.NamespacedName{Namespace: r.Namespace, Name: r.Name})
	}
}

func (v *view) wakeHosts(before, after string) {
	v.wake(indexed[*routev1.Route](v.routes, byHost, slices.Concat(overlappingKeys(before), overlappingKeys(after))...)...)
}

func (v *view) wakeAll() {
	for _, object := range v.routes.GetStore().List() {
		v.wake(object.(*routev1.Route))
	}
}

// start returns once every cache is filled, or the context has ended.
func (v *view) start(ctx context.Context) {
	go v.routes.RunWithContext(ctx)
	go v.services.RunWithContext(ctx)
	cache.WaitFor(ctx, "", v.routes.HasSyncedChecker(), v.services.HasSyncedChecker())
	poll := func(done func(complete bool, err error) bool) {
		_ = wait.PollUntilContextCancel(ctx, discoveryInterval, true, func(ctx context.Context) (bool, error) { return done(v.watchServed(ctx)), nil }) // It fails only when the context ends.
	}
	poll(func(_ bool, err error) bool {
		utilruntime.HandleError(err)
		return err == nil
	})
	if v.Settings.Gateway.Name != "" {
		go poll(func(complete bool, _ error) bool { return complete })
	}
}

// watchServed starts an informer for each resource that the host serves and that has none yet. It reports whether none is lacking.
func (v *view) watchServed(ctx context.Context) (complete bool, _ error) {
	served, err := v.Host.Discovery().ServerResourcesForGroupVersion(route.GatewayAPI.String())
	if apierrors.IsNotFound(err) {
		served = &metav1.APIResourceList{}
	} else if err != nil {
		return false, fmt.Errorf("asking whether the host serves Gateway API: %w", err)
	}
	var needed []schema.GroupVersionResource
	for _, kind := range route.Kinds {
		needed = append(needed, kind.Resource)
	}
	if v.Settings.Gateway.Name != "" {
		needed = append(needed, gateways, gatewayClasses)
	}
	next := maps.Clone(*v.host.Load())
	var filling []cache.DoneChecker
	for _, resource := range needed {
		isServed := resource.Group != route.GatewayAPI.Group || slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
		if isServed && next[resource] == nil {
			next[resource] = v.newInformer(resource)
			filling = append(filling, next[resource].HasSyncedChecker())
			go next[resource].RunWithContext(ctx)
		}
	}
	if len(filling) > 0 && cache.WaitFor(ctx, "", filling...) {
		v.host.Store(&next)
		v.wakeAll()
	}
	return len(next) == len(needed), nil
}

func (v *view) newInformer(resource schema.GroupVersionResource) cache.SharedIndexInformer {
	if resource == gateways || resource == gatewayClasses {
		return v.newGatewayInformer(resource)
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(v.Dynamic, resource, metav1.NamespaceAll, 0, cache.Indexers{
		byHost: func(object any) ([]string, error) { return hostKeys(hostOf(object.(*unstructured.Unstructured))), nil },
		byRoute: func(object any) ([]string, error) {
			return []string{object.(metav1.Object).GetNamespace() + "/" + route.MadeFor(object.(metav1.Object))}, nil
		},
	}, func(options *metav1.ListOptions) { options.LabelSelector = extension.RouteLabel }).Informer()
	utilruntime.Must(informer.SetTransform(func(object any) (any, error) {
		object.(metav1.Object).SetManagedFields(nil)
		return object, nil
	}))
	onChange(informer, func(before, after *unstructured.Unstructured) {
		object := cmp.Or(after, before)
		key := types.NamespacedName{Namespace: object.GetNamespace(), Name: route.MadeFor(object)}
		if slices.ContainsFunc(object.GetOwnerReferences(), route.IsOwner) {
			v.loop.AddAfter(key, deletionTime)
		} else {
			v.loop.Add(key)
		}
		if before == nil || after == nil || hostOf(before) != hostOf(after) {
			v.wakeHosts(hostOf(cmp.Or(before, after)), hostOf(object))
		}
	})
	return informer
}

// deletionTime is how long the registry gets to delete a Route whose objects it has given an owner reference.
const deletionTime = 5 * time.Second

// newGatewayInformer ignores a Gateway's status, which changes with each route that is attached.
func (v *view) newGatewayInformer(resource schema.GroupVersionResource) cache.SharedIndexInformer {
	namespace, selector := metav1.NamespaceAll, fields.Everything()
	if resource == gateways {
		namespace, selector = v.Settings.Gateway.Namespace, fields.OneTermEqualSelector(metav1.ObjectNameField, v.Settings.Gateway.Name)
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(v.Dynamic, resource, namespace, 0, nil, func(options *metav1.ListOptions) { options.FieldSelector = selector.String() }).Informer()
	onChange(informer, func(before, after *unstructured.Unstructured) {
		if before == nil || after == nil || resource == gatewayClasses || before.GetGeneration() != after.GetGeneration() {
			v.wakeAll()
		}
	})
	return informer
}
