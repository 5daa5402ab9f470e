package deploymentconfig

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/client-go/util/retry"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// triggerManager is the field manager of a trigger's update. It owns no field.
const triggerManager = version.Component + "-trigger"

// Submit sends a trigger's change through the host as an ordinary update, so that it passes admission and is audited.
func (s *Storage) Submit(ctx context.Context, key types.NamespacedName, change func(*appsv1.DeploymentConfig)) (*appsv1.DeploymentConfig, error) {
	return s.submit(ctx, key, change, nil)
}

// Rehearse is Submit as a dry run.
func (s *Storage) Rehearse(ctx context.Context, key types.NamespacedName, change func(*appsv1.DeploymentConfig)) error {
	_, err := s.submit(ctx, key, change, []string{metav1.DryRunAll})
	return err
}

func (s *Storage) submit(ctx context.Context, key types.NamespacedName, change func(*appsv1.DeploymentConfig), dryRun []string) (written *appsv1.DeploymentConfig, _ error) {
	err := retry.RetryOnConflict(revisionRetries, func() (err error) {
		if written, err = s.config(genericrequest.WithNamespace(ctx, key.Namespace), key.Name); err != nil {
			return err
		}
		next := written.DeepCopy()
		if change(next); !equality.Semantic.DeepEqual(next, written) {
			written, err = s.host.Configs.DeploymentConfigs(key.Namespace).Update(ctx, next, metav1.UpdateOptions{FieldManager: triggerManager, DryRun: dryRun})
		}
		return err
	})
	return written, err
}

// Update recognizes the requests of Submit, which may write what only triggers write.
func (s *Storage) Update(ctx context.Context, name string, update rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, mayCreate bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	store := s.Store
	if user, known := genericrequest.UserFrom(ctx); known && user.GetName() == s.host.User && options.FieldManager == triggerManager {
		store = s.triggerStore
	}
	return store.Update(ctx, name, update, validateCreate, validateUpdate, mayCreate, options)
}

// triggerStrategy is serverStrategy for a write that admission may have changed.
type triggerStrategy struct{ serverStrategy }

// PrepareForUpdate leaves the fields with their managers, so that the user's next server-side apply has no conflict.
func (s triggerStrategy) PrepareForUpdate(ctx context.Context, object, stored runtime.Object) {
	old := asV1(stored)
	edit(object, func(config *appsv1.DeploymentConfig) {
		config.ManagedFields, config.Status.LatestVersion = old.ManagedFields, old.Status.LatestVersion
		history.Keep(config, old)
	})
	s.serverStrategy.PrepareForUpdate(ctx, object, stored)
}

func (s triggerStrategy) ValidateUpdate(ctx context.Context, object, stored runtime.Object) field.ErrorList {
	return s.strategy.ValidateUpdate(ctx, object, stored)
}

// WarnOfSuspended tells the user who moves a stream's tag of each config that will not follow, because an undo has suspended its trigger.
// It names only the configs that the user may get.
func (s *Storage) WarnOfSuspended(ctx context.Context, moved []stream.Reference) {
	list, err := s.Store.List(genericrequest.WithNamespace(ctx, metav1.NamespaceAll), &metainternalversion.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return // The config's condition says it too.
	}
	for i := range list.(*apps.DeploymentConfigList).Items {
		stored := &list.(*apps.DeploymentConfigList).Items[i]
		if stored.Annotations[extension.SuspendedAnnotation] == "" {
			continue
		}
		config := asV1(stored)
		for _, params := range trigger.SuspendedTriggers(config) {
			tag := stream.Parse(cmp.Or(params.From.Namespace, config.Namespace), params.From.Name)
			if params.From.Kind == appsv1.KindDockerImage || !slices.Contains(moved, tag) {
				continue
			}
			if allowed, _ := s.may(genericrequest.WithNamespace(ctx, config.Namespace), "get", configResource, "", config.Name); allowed {
				warning.AddWarning(ctx, "", fmt.Sprintf("the config %s does not roll out %s, because an undo has suspended its trigger; %s",
					config.Name, tag, trigger.HowToResume(config)))
			}
		}
	}
}
