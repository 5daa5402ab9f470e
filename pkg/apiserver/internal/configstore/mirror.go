package configstore

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// Writers is how many configs are written at once.
const Writers = 16

// Mirror makes the store hold just these configs, and then reads them back and compares them.
// It leaves out the configs of namespaces that are gone. A mirror that was interrupted can be repeated.
func (s Store) Mirror(ctx context.Context, configs []*appsv1.DeploymentConfig) error {
	before, err := s.List(ctx)
	if err != nil {
		return err
	}
	var (
		wanted, stored = ByKey(configs), ByKey(before)
		written        = ByKey(nil)
		lock           sync.Mutex
		group          errgroup.Group
	)
	group.SetLimit(Writers)
	for _, old := range before {
		if wanted[Key(old)] == nil {
			group.Go(func() error { return named(old, s.Swap(ctx, old, nil)) })
		}
	}
	for _, config := range configs {
		group.Go(func() error {
			err := s.Swap(ctx, stored[Key(config)], config)
			if apierrors.IsRequestEntityTooLargeError(err) {
				// Only managed fields have no limit of their own. The host too drops them from an object that does not fit.
				klog.FromContext(ctx).Info("Leaving out a config's managed fields", "config", klog.KObj(config), "reason", err)
				config = config.DeepCopy()
				config.ManagedFields = nil
				err = s.Swap(ctx, stored[Key(config)], config)
			}
			if errors.Is(err, ErrNoNamespace) {
				klog.FromContext(ctx).Info("Leaving out a config", "config", klog.KObj(config), "reason", err)
				return nil
			}
			lock.Lock()
			defer lock.Unlock()
			written[Key(config)] = config
			return named(config, err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	after, err := s.List(ctx)
	if err != nil {
		return err
	}
	for _, config := range after {
		if source := written[Key(config)]; source == nil || !Same(source, config) {
			return named(config, errors.New("it differs from its source after the copy"))
		}
	}
	if len(after) != len(written) {
		return fmt.Errorf("the store has %d configs after the copy of %d", len(after), len(written))
	}
	return nil
}

// Same compares all of two configs that a move between stores keeps: everything but the resource version.
func Same(a, b *appsv1.DeploymentConfig) bool {
	first, second := *a, *b
	first.TypeMeta, first.ResourceVersion = metav1.TypeMeta{}, ""
	second.TypeMeta, second.ResourceVersion = metav1.TypeMeta{}, ""
	return equality.Semantic.DeepEqual(&first, &second)
}

func named(config *appsv1.DeploymentConfig, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", Key(config), err)
	}
	return nil
}
