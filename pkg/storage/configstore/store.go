// Package configstore reads and writes stored objects directly, bypassing admission and the registry's strategies.
// Recovery, backups and moves between stores use it to keep each object's UID, status and managed fields.
package configstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/storage"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// Resource is the served resource, and KeyPrefix is where the registry keeps it.
var (
	Resource  = appsv1.Resource("deploymentconfigs")
	KeyPrefix = path.Join("/", Resource.Group, Resource.Resource)
)

var (
	// ErrChanged says that somebody wrote the config after it was read.
	ErrChanged = errors.New("it has changed meanwhile")
	// ErrNoNamespace says that the config's namespace is missing or being deleted.
	ErrNoNamespace = errors.New("its namespace is missing or being deleted")
)

// Store gives direct access to the configs in an etcd or in records.
type Store struct{ storage.Interface }

func newConfig() runtime.Object     { return &apps.DeploymentConfig{} }
func newConfigList() runtime.Object { return &apps.DeploymentConfigList{} }

// Key is an object's namespace and name.
func Key(object Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// ByKey indexes objects.
func ByKey[T Object](objects []T) map[types.NamespacedName]T {
	index := make(map[types.NamespacedName]T, len(objects))
	for _, object := range objects {
		index[Key(object)] = object
	}
	return index
}

// List is a consistent list of all configs. They may share memory with the watch cache, so deep-copy one to change it.
func (s Store) List(ctx context.Context) ([]*appsv1.DeploymentConfig, error) {
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 5*time.Minute, true, func(context.Context) (bool, error) { return s.ReadinessCheck() == nil, nil })
	if err != nil {
		return nil, fmt.Errorf("waiting for the watch cache to fill: %w", err)
	}
	list := &apps.DeploymentConfigList{}
	if err := s.GetList(ctx, KeyPrefix, storage.ListOptions{Recursive: true, Predicate: storage.Everything}, list); err != nil {
		return nil, err
	}
	configs := make([]*appsv1.DeploymentConfig, len(list.Items))
	for i := range list.Items {
		configs[i] = &appsv1.DeploymentConfig{}
		if err := appsv1.Convert_apps_DeploymentConfig_To_v1_DeploymentConfig(&list.Items[i], configs[i], nil); err != nil {
			return nil, err
		}
	}
	return configs, nil
}

// Swap replaces a config that List returned, or fails with ErrChanged. If old is nil it creates the config.
// If replacement is nil it deletes the config, ignoring finalizers.
func (s Store) Swap(ctx context.Context, old, replacement *appsv1.DeploymentConfig) error {
	var before, after Object
	if old != nil {
		before = old
	}
	if replacement != nil {
		object, err := Internal(replacement)
		if err != nil {
			return err
		}
		after = object.(Object)
	}
	return swap(ctx, s.Interface, KeyPrefix, newConfig(), before, after)
}

func swap(ctx context.Context, store storage.Interface, keyPrefix string, scratch runtime.Object, old, replacement Object) (err error) {
	key := keyPrefix + "/" + Key(cmp.Or(old, replacement)).String()
	switch {
	case old == nil:
		err = store.Create(ctx, key, replacement, nil, 0)
	case replacement == nil:
		err = store.Delete(ctx, key, scratch, unchanged(old), storage.ValidateAllObjectFunc, nil, storage.DeleteOptions{})
	default:
		err = store.GuaranteedUpdate(ctx, key, scratch, false, unchanged(old),
			func(runtime.Object, storage.ResponseMeta) (runtime.Object, *uint64, error) {
				return replacement, nil, nil
			}, nil)
	}
	switch {
	case storage.IsExist(err), storage.IsNotFound(err), storage.IsInvalidObj(err):
		return ErrChanged
	case apierrors.IsNotFound(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return ErrNoNamespace
	}
	return err
}

// Internal returns a deep copy of a config in the internal version and without a resource version, ready to be stored.
func Internal(config *appsv1.DeploymentConfig) (runtime.Object, error) {
	config, object := config.DeepCopy(), &apps.DeploymentConfig{}
	config.ResourceVersion = ""
	return object, appsv1.Convert_v1_DeploymentConfig_To_apps_DeploymentConfig(config, object, nil)
}

func unchanged(object Object) *storage.Preconditions {
	return &storage.Preconditions{ResourceVersion: new(object.GetResourceVersion())}
}
