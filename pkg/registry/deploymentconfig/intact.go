package deploymentconfig

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// The garbage collector treats a config that a get or a list does not show as deleted.
// So every read that can report absence first checks that the store has not been emptied or restored.

func (s *Storage) checkIntact(ctx context.Context) error {
	if err := s.intact(ctx); err != nil {
		return apierrors.NewServiceUnavailable(err.Error())
	}
	return nil
}

func (s *Storage) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	config, err := s.Store.Get(ctx, name, options)
	if apierrors.IsNotFound(err) {
		return nil, cmp.Or(s.checkIntact(ctx), err)
	}
	return config, err
}

func (s *Storage) List(ctx context.Context, options *metainternalversion.ListOptions) (runtime.Object, error) {
	list, err := s.Store.List(ctx, options)
	if err != nil {
		return nil, err
	}
	return list, s.checkIntact(ctx)
}

// Watch also refuses a resource version that the store has not reached. Clients hold one after the store was lost or
// restored, and would otherwise get no events until the store reached it.
func (s *Storage) Watch(ctx context.Context, options *metainternalversion.ListOptions) (watch.Interface, error) {
	if err := s.checkIntact(ctx); err != nil {
		return nil, err
	}
	if asked, err := s.Storage.Versioner().ParseResourceVersion(options.ResourceVersion); err == nil && asked > 0 {
		current, err := s.Storage.Storage.GetCurrentResourceVersion(ctx)
		if err != nil {
			return nil, apierrors.NewServiceUnavailable(err.Error())
		}
		if asked > current {
			return nil, apierrors.NewResourceExpired(fmt.Sprintf("resource version %d is from before the store was restored; list again", asked))
		}
	}
	return s.Store.Watch(ctx, options)
}
