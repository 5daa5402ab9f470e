package route

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/metadata"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// Delete also deletes the objects that were made for the Route, unless the caller asks to orphan them.
// Only this request tells a deleted Route from one that the store has lost.
func (s *Storage) Delete(ctx context.Context, name string, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions) (result runtime.Object, gone bool, err error) {
	err = s.cascade(ctx, validate, options, func(validate rest.ValidateObjectFunc) (err error) {
		result, gone, err = s.Store.Delete(ctx, name, validate, options)
		return err
	})
	return result, gone, err
}

// DeleteCollection is Delete for several Routes.
func (s *Storage) DeleteCollection(ctx context.Context, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions, selection *metainternalversion.ListOptions) (result runtime.Object, err error) {
	err = s.cascade(ctx, validate, options, func(validate rest.ValidateObjectFunc) (err error) {
		result, err = s.Store.DeleteCollection(ctx, validate, options, selection)
		return err
	})
	return result, err
}

// cascade makes each Route the owner of its objects just before it is deleted, so that the garbage collector finishes the work after a crash.
func (s *Storage) cascade(ctx context.Context, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions, remove func(rest.ValidateObjectFunc) error) error {
	if len(options.DryRun) > 0 {
		return remove(validate)
	}
	var (
		lock     sync.Mutex
		admitted = map[types.UID]*routev1.Route{}
	)
	err := remove(func(ctx context.Context, object runtime.Object) error {
		r := object.(*routev1.Route)
		if err := validate(ctx, r); err != nil || base.Orphans(r, options) {
			return err
		}
		lock.Lock()
		admitted[r.UID] = r
		lock.Unlock()
		patch := fmt.Appendf(nil, `{"metadata":{"ownerReferences":[{"apiVersion":%q,"kind":"Route","name":%q,"uid":%q}]}}`, routev1.SchemeGroupVersion, r.Name, r.UID)
		return s.eachMade(ctx, r, func(client metadata.ResourceInterface, made *metav1.PartialObjectMetadata) error {
			_, err := client.Patch(ctx, made.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		})
	})
	if err != nil {
		return err
	}
	// The controller may have made another object meanwhile. And a client that hangs up must not leave a site serving.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	for _, r := range admitted {
		utilruntime.HandleError(s.eachMade(ctx, r, func(client metadata.ResourceInterface, made *metav1.PartialObjectMetadata) error {
			return client.Delete(ctx, made.Name, *metav1.NewPreconditionDeleteOptions(string(made.UID)))
		}))
	}
	return nil
}

func (s *Storage) eachMade(ctx context.Context, r *routev1.Route, use func(metadata.ResourceInterface, *metav1.PartialObjectMetadata) error) error {
	for _, kind := range route.Kinds {
		client := s.host.Resource(kind.Resource).Namespace(r.Namespace)
		list, err := client.List(ctx, metav1.ListOptions{LabelSelector: route.Selector(r.Name).String()})
		for i := 0; err == nil && i < len(list.Items); i++ {
			if route.MadeFor(&list.Items[i]) == r.Name {
				err = apierror.IgnoreNotFound(use(client, &list.Items[i]))
			}
		}
		if apierror.IgnoreNotFound(err) != nil {
			return apierrors.NewServiceUnavailable(fmt.Sprintf("removing the %s of the Route %s: %v", kind.Name, r.Name, err))
		}
	}
	return nil
}
