package imagestream

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
)

func newStatusREST(storage *Storage) *base.StatusREST {
	return base.NewStatusREST(*storage.serverStore, statusStrategy{storage.serverStore.UpdateStrategy.(serverStrategy)})
}

type statusStrategy struct{ serverStrategy }

func (statusStrategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return base.ResetFields(imagev1.SchemeGroupVersion, "spec", "metadata")
}

func (s statusStrategy) PrepareForUpdate(ctx context.Context, object, stored runtime.Object) {
	next, old := object.(*imagev1.ImageStream), stored.(*imagev1.ImageStream)
	next.Spec = old.Spec
	metav1.ResetObjectMetaForStatus(next, old)
	s.serverStrategy.PrepareForUpdate(ctx, next, old)
}
