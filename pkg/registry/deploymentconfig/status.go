package deploymentconfig

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
	"github.com/dc-apiserver/dc-apiserver/pkg/validation"
)

type statusREST struct {
	*base.StatusREST
	rest.TableConvertor
}

func newStatusREST(storage *Storage) *statusREST {
	store := *storage.Store
	store.BeginUpdate = func(_ context.Context, object, _ runtime.Object, _ *metav1.UpdateOptions) (genericregistry.FinishFunc, error) {
		return base.NothingToFinish, apierror.ManyInMetadata(appsv1.ConfigKind.GroupKind(), object)
	}
	return &statusREST{base.NewStatusREST(store, statusStrategy{storage.serverStore.UpdateStrategy.(serverStrategy)}), table}
}

// WriteStatus writes the status, the history and the authors for the config controller, and fails if the config has changed since it was read.
// It bypasses HTTP and managed fields, which cost more than the write itself.
func (s *Storage) WriteStatus(ctx context.Context, config *appsv1.DeploymentConfig) (*appsv1.DeploymentConfig, error) {
	update := rest.DefaultUpdatedObjectInfo(nil, func(_ context.Context, _, stored runtime.Object) (runtime.Object, error) {
		next := asV1(stored).DeepCopy()
		next.ResourceVersion, next.Status = config.ResourceVersion, *config.Status.DeepCopy()
		history.Keep(next, config)
		history.KeepAuthors(next, config)
		change.Keep(next, config)
		return asInternal(next), nil
	})
	stored, _, err := s.statusStore.Update(genericrequest.WithNamespace(ctx, config.Namespace), config.Name, update, nil, nil, false, &metav1.UpdateOptions{})
	if err != nil {
		return nil, err
	}
	return asV1(stored), nil
}

type statusStrategy struct{ serverStrategy }

func (statusStrategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return base.ResetFields(appsv1.SchemeGroupVersion, "spec", "metadata")
}

// PrepareForUpdate keeps the annotations as well as the spec, because some annotations are settings.
func (statusStrategy) PrepareForUpdate(_ context.Context, object, stored runtime.Object) {
	config, old := object.(*apps.DeploymentConfig), stored.(*apps.DeploymentConfig)
	config.Spec = old.Spec
	metav1.ResetObjectMetaForStatus(config, old)
}

func (statusStrategy) ValidateUpdate(_ context.Context, object, stored runtime.Object) field.ErrorList {
	return validation.StatusUpdate(&asV1(object).Status, &asV1(stored).Status)
}

// controllerStrategy is statusStrategy for WriteStatus, which itself changes no more than it may.
type controllerStrategy struct{ statusStrategy }

func (controllerStrategy) PrepareForUpdate(context.Context, runtime.Object, runtime.Object) {}
