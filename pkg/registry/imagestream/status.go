package imagestream

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
)

type statusREST struct{ store *genericregistry.Store }

var _ rest.Patcher = (*statusREST)(nil)

func newStatusREST(storage *Storage) *statusREST {
	store, onlyStatus := *storage.serverStore, statusStrategy{serverStrategy{base.NewStrategy()}}
	store.UpdateStrategy, store.ResetFieldsStrategy = onlyStatus, onlyStatus
	return &statusREST{&store}
}

func (*statusREST) New() runtime.Object { return &imagev1.ImageStream{} }

func (*statusREST) Destroy() {}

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

type statusStrategy struct{ serverStrategy }

func (statusStrategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return resetFields("spec", "metadata")
}

func (s statusStrategy) PrepareForUpdate(ctx context.Context, object, stored runtime.Object) {
	next, old := object.(*imagev1.ImageStream), stored.(*imagev1.ImageStream)
	next.Spec = old.Spec
	metav1.ResetObjectMetaForStatus(next, old)
	s.serverStrategy.PrepareForUpdate(ctx, next, old)
}
