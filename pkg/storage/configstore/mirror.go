package configstore

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// Writers is how many configs are written at once.
const Writers = 16

// Mirror makes the store hold exactly these configs, and verifies that by reading them back.
// It leaves out the configs of namespaces that are gone. It is safe to repeat after an interruption.
func (s Store) Mirror(ctx context.Context, configs []*appsv1.DeploymentConfig) error {
	return mirror(ctx, s, configs)
}

// swapper is a Store or a ResourceStore. The zero T means "no object".
type swapper[T Object] interface {
	List(context.Context) ([]T, error)
	Swap(ctx context.Context, old, replacement T) error
}

func mirror[T Object](ctx context.Context, s swapper[T], objects []T) error {
	before, err := s.List(ctx)
	if err != nil {
		return err
	}
	var (
		wanted, stored = ByKey(objects), ByKey(before)
		written        = ByKey[T](nil)
		none           T
		lock           sync.Mutex
		group          errgroup.Group
	)
	group.SetLimit(Writers)
	for _, old := range before {
		if _, kept := wanted[Key(old)]; !kept {
			group.Go(func() error { return named(old, s.Swap(ctx, old, none)) })
		}
	}
	for _, object := range objects {
		group.Go(func() error {
			err := s.Swap(ctx, stored[Key(object)], object)
			if apierrors.IsRequestEntityTooLargeError(err) {
				// Managed fields are the only part with no size limit. kube-apiserver also drops them from an object that is too large.
				klog.FromContext(ctx).Info("Leaving out an object's managed fields", "object", klog.KObj(object), "reason", err)
				object = object.DeepCopyObject().(T)
				object.SetManagedFields(nil)
				err = s.Swap(ctx, stored[Key(object)], object)
			}
			if errors.Is(err, ErrNoNamespace) {
				klog.FromContext(ctx).Info("Leaving out an object", "object", klog.KObj(object), "reason", err)
				return nil
			}
			lock.Lock()
			defer lock.Unlock()
			written[Key(object)] = object
			return named(object, err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	after, err := s.List(ctx)
	if err != nil {
		return err
	}
	for _, object := range after {
		if source, found := written[Key(object)]; !found || !Same(source, object) {
			return named(object, errors.New("it differs from its source after the copy"))
		}
	}
	if len(after) != len(written) {
		return fmt.Errorf("the store has %d objects after the copy of %d", len(after), len(written))
	}
	return nil
}

// Same reports whether two objects are equal apart from their resource versions, which differ between stores.
func Same(a, b Object) bool {
	a, b = a.DeepCopyObject().(Object), b.DeepCopyObject().(Object)
	for _, object := range []Object{a, b} {
		object.SetResourceVersion("")
		object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	}
	return equality.Semantic.DeepEqual(a, b)
}

func named(object Object, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", Key(object), err)
	}
	return nil
}
