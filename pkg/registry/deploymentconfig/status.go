package deploymentconfig

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/validation"
)

type statusREST struct {
	subresource
	table
	store *genericregistry.Store
}

var _ rest.Patcher = (*statusREST)(nil)

func newStatusREST(storage *Storage) *statusREST {
	store, onlyStatus := *storage.Store, statusStrategy{storage.own.UpdateStrategy.(ownStrategy)}
	store.UpdateStrategy, store.ResetFieldsStrategy = onlyStatus, onlyStatus
	return &statusREST{store: &store}
}

func (*statusREST) New() runtime.Object { return &apps.DeploymentConfig{} }

func (r *statusREST) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	return r.store.Get(ctx, name, options)
}

func (r *statusREST) Update(ctx context.Context, name string, update rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	return r.store.Update(ctx, name, update, validateCreate, validateUpdate, false, options)
}

func (r *statusREST) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return r.store.GetResetFields()
}

type statusStrategy struct{ ownStrategy }

func (statusStrategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return resetFields(fieldpath.MakePathOrDie("spec"), fieldpath.MakePathOrDie("metadata"))
}

// PrepareForUpdate also keeps the annotations, since some of them are as good as spec.
func (statusStrategy) PrepareForUpdate(_ context.Context, object, stored runtime.Object) {
	config, old := object.(*apps.DeploymentConfig), stored.(*apps.DeploymentConfig)
	config.Spec = old.Spec
	metav1.ResetObjectMetaForStatus(config, old)
}

func (statusStrategy) ValidateUpdate(_ context.Context, object, stored runtime.Object) field.ErrorList {
	return validation.StatusUpdate(&asV1(object).Status, &asV1(stored).Status)
}
