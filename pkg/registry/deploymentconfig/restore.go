package deploymentconfig

import (
	"context"
	"time"

	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/storage"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// These go past admission and the strategies. They are unconditional, so they are for the time before any request is served.

// Stored returns all configs, once the watch cache has caught up with every write so far.
func (s *Storage) Stored(ctx context.Context) ([]*appsv1.DeploymentConfig, error) {
	err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) { return s.ReadinessCheck() == nil, nil })
	if err != nil {
		return nil, err
	}
	found, err := s.Store.List(genericrequest.WithNamespace(ctx, metav1.NamespaceAll), &metainternalversion.ListOptions{})
	if err != nil {
		return nil, err
	}
	items := found.(*apps.DeploymentConfigList).Items
	configs := make([]*appsv1.DeploymentConfig, len(items))
	for i := range items {
		configs[i] = asV1(&items[i])
	}
	return configs, nil
}

// Overwrite stores a config as it is, with its UID and status.
func (s *Storage) Overwrite(ctx context.Context, config *appsv1.DeploymentConfig) error {
	key, err := s.KeyFunc(genericrequest.WithNamespace(ctx, config.Namespace), config.Name)
	if err != nil {
		return err
	}
	return s.Storage.GuaranteedUpdate(ctx, key, &apps.DeploymentConfig{}, true, nil, func(runtime.Object, storage.ResponseMeta) (runtime.Object, *uint64, error) {
		return asInternal(config.DeepCopy()), nil, nil
	}, false, nil)
}

// Erase removes a config, whatever its finalizers.
func (s *Storage) Erase(ctx context.Context, config *appsv1.DeploymentConfig) error {
	key, err := s.KeyFunc(genericrequest.WithNamespace(ctx, config.Namespace), config.Name)
	if err != nil {
		return err
	}
	return s.Storage.Delete(ctx, key, &apps.DeploymentConfig{}, nil, storage.ValidateAllObjectFunc, false, nil, storage.DeleteOptions{})
}
