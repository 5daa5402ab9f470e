// Package base has the parts that the registries share.
package base

import (
	"context"
	"maps"
	"slices"
	"strings"

	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
)

// Strategy is the part of a strategy that all resources have in common.
type Strategy struct {
	runtime.ObjectTyper
	names.NameGenerator
}

// NewStrategy returns a Strategy for the types of a scheme.
func NewStrategy(scheme *runtime.Scheme) Strategy { return Strategy{scheme, names.SimpleNameGenerator} }

func (Strategy) NamespaceScoped() bool { return true }

func (Strategy) AllowCreateOnUpdate(context.Context) bool { return false }

func (Strategy) AllowUnconditionalUpdate(context.Context) bool { return true }

func (Strategy) Canonicalize(runtime.Object) {}

func (Strategy) WarningsOnCreate(context.Context, runtime.Object) []string { return nil }

func (Strategy) WarningsOnUpdate(context.Context, runtime.Object, runtime.Object) []string {
	return nil
}

// NewStore opens the standard registry store for an optional resource.
func NewStore(s optional.StoredResource, options generic.RESTOptionsGetter, strategy rest.RESTCreateUpdateStrategy, table rest.TableConvertor) (*genericregistry.Store, error) {
	store := &genericregistry.Store{
		NewFunc: s.New, NewListFunc: s.NewList, TableConvertor: table,
		DefaultQualifiedResource: s.Resource, SingularQualifiedResource: schema.GroupResource{Group: s.Resource.Group, Resource: strings.ToLower(s.Kind.Kind)},
		CreateStrategy: strategy, UpdateStrategy: strategy, DeleteStrategy: strategy,
		BeginUpdate: func(_ context.Context, object, _ runtime.Object, _ *metav1.UpdateOptions) (genericregistry.FinishFunc, error) {
			return NothingToFinish, apierror.ManyInMetadata(s.Kind.GroupKind(), object)
		},
	}
	attributes := storage.AttrFunc(storage.DefaultNamespaceScopedAttr).WithFieldMutation(func(object runtime.Object, selectable fields.Set) error {
		if s.Fields != nil {
			maps.Copy(selectable, s.Fields(object))
		}
		return nil
	})
	return store, store.CompleteWithOptions(&generic.StoreOptions{RESTOptions: options, AttrFunc: attributes})
}

// NothingToFinish is the FinishFunc of a BeginCreate or BeginUpdate hook that only checks.
func NothingToFinish(context.Context, bool) {}

// View is the base of a resource that stores nothing itself.
type View struct{ Singular string }

func (View) NamespaceScoped() bool { return true }

func (v View) GetSingularName() string { return v.Singular }

func (View) Destroy() {}

// Table is what `kubectl get` prints for objects of the type T.
type Table[T runtime.Object] struct {
	// Columns start with the name, which Cells leaves out.
	Columns []metav1.TableColumnDefinition
	Cells   func(T) []string
}

// Columns returns the column of the name, and then these.
func Columns(titles ...string) []metav1.TableColumnDefinition {
	columns := []metav1.TableColumnDefinition{{Name: "Name", Type: "string", Format: "name"}}
	for _, title := range titles {
		columns = append(columns, metav1.TableColumnDefinition{Name: title, Type: "string"})
	}
	return columns
}

// ConvertToTable takes an object or a list.
func (t Table[T]) ConvertToTable(_ context.Context, object, options runtime.Object) (result *metav1.Table, err error) {
	result = &metav1.Table{ColumnDefinitions: t.Columns}
	if options, ok := options.(*metav1.TableOptions); ok && options != nil && options.NoHeaders {
		result.ColumnDefinitions = nil
	}
	if list, isList := object.(metav1.ListInterface); isList {
		result.ResourceVersion, result.Continue, result.RemainingItemCount = list.GetResourceVersion(), list.GetContinue(), list.GetRemainingItemCount()
	} else {
		result.ResourceVersion = object.(metav1.Object).GetResourceVersion()
	}
	result.Rows, err = metatable.MetaToTableRow(object, func(object runtime.Object, _ metav1.Object, name, _ string) ([]any, error) {
		cells := []any{name}
		for _, cell := range t.Cells(object.(T)) {
			cells = append(cells, cell)
		}
		return cells, nil
	})
	return result, err
}

// Orphans reports whether a deletion orphans the object's dependents. The order of precedence is the generic registry's.
func Orphans(object metav1.Object, options *metav1.DeleteOptions) bool {
	if asked := options.OrphanDependents; asked != nil { //nolint:staticcheck // Old clients still send it.
		return *asked
	}
	if policy := options.PropagationPolicy; policy != nil {
		return *policy == metav1.DeletePropagationOrphan
	}
	return slices.Contains(object.GetFinalizers(), metav1.FinalizerOrphanDependents)
}
