package configstore

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/records"
)

// Object is anything that a store holds.
type Object interface {
	runtime.Object
	metav1.Object
}

// Objects are image streams, Templates and Routes, by resource. Moves and backups include them even while they are not served.
type Objects map[schema.GroupResource][]Object

// Optional gives direct access to the stored image streams, Templates and Routes. It opens the storage anew for each call.
type Optional struct {
	Backend Backend
	// Open must add no watch cache.
	Open generic.StorageDecorator
}

// ResourceStore gives direct access to the stored objects of one optional resource.
type ResourceStore struct {
	optional.StoredResource
	storage storage.Interface
}

// OptionalInRecords describes how records hold an optional resource. A damaged record reads as an empty object that users can delete.
func OptionalInRecords(definition *records.Definition, backend *storagebackend.ConfigForResource, keyPrefix string, newObject func() runtime.Object) records.Config {
	return records.Config{
		Definition: definition, Resource: backend.GroupResource, KeyPrefix: keyPrefix, Codec: backend.Codec, Transformer: backend.Transformer, New: newObject,
		Salvage: func(ctx context.Context, damage records.Damage) (runtime.Object, error) {
			klog.FromContext(ctx).Error(damage.Cause, "An empty object stands in for a damaged record", "resource", backend.GroupResource, "object", damage.Object)
			standIn := newObject().(Object)
			standIn.SetNamespace(damage.Object.Namespace)
			standIn.SetName(damage.Object.Name)
			standIn.SetUID(damage.StandInUID())
			standIn.SetCreationTimestamp(damage.Created)
			return standIn, nil
		},
	}
}

// OptionalRecords opens the optional resources in records.
func OptionalRecords(backend Backend, definition *records.Definition) Optional {
	return Optional{Backend: backend, Open: func(backend *storagebackend.ConfigForResource, keyPrefix string, _ func(runtime.Object) (string, error), newObject, _ func() runtime.Object,
		_ storage.AttrFunc, _ storage.IndexerFuncs, _ *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		return records.New(OptionalInRecords(definition, backend, keyPrefix, newObject)), func() {}, nil
	}}
}

// List returns all objects.
func (o Optional) List(ctx context.Context) (Objects, error) {
	objects := Objects{}
	return objects, o.Each(func(store ResourceStore) (err error) {
		objects[store.Resource], err = store.List(ctx)
		return err
	})
}

// Mirror is Store.Mirror for these objects.
func (o Optional) Mirror(ctx context.Context, objects Objects) error {
	return o.Each(func(store ResourceStore) error { return mirror(ctx, store, objects[store.Resource]) })
}

// MirrorFrom makes this store hold exactly the objects of source.
func (o Optional) MirrorFrom(ctx context.Context, source Optional) error {
	objects, err := source.List(ctx)
	if err != nil {
		return err
	}
	return o.Mirror(ctx, objects)
}

// AsRestored marks an image stream's tags as restored, so that no trigger goes back to their older images. Other kinds stay as they are.
func AsRestored(object Object) Object {
	found, isStream := object.(*imagev1.ImageStream)
	if !isStream {
		return object
	}
	found = found.DeepCopy()
	stream.MarkRestored(found)
	return found
}

// MarkRestored applies AsRestored to every stored image stream. Call it for a store that is behind the cluster.
func (o Optional) MarkRestored(ctx context.Context) error {
	return o.Each(func(store ResourceStore) error {
		stored, err := store.List(ctx)
		for _, object := range stored {
			if marked := AsRestored(object); err == nil && !Same(marked, object) {
				if err = store.Swap(ctx, object, marked); errors.Is(err, ErrChanged) {
					err = nil
				}
			}
		}
		return err
	})
}

// Each calls use for each resource.
func (o Optional) Each(use func(ResourceStore) error) error {
	for _, stored := range optional.AllStored {
		backend := o.Backend.Optional[stored.Resource]
		backend.Transport, backend.CompactionInterval = o.Backend.Transport, 0
		opened, closeStore, err := o.Open(&backend, stored.KeyPrefix(), nil, stored.New, stored.NewList, nil, nil, nil)
		if err == nil {
			err = use(ResourceStore{stored, opened})
			closeStore()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", stored.Resource, err)
		}
	}
	return nil
}

// List returns the resource's objects.
func (s ResourceStore) List(ctx context.Context) (objects []Object, _ error) {
	list := s.NewList()
	if err := s.storage.GetList(ctx, s.KeyPrefix(), storage.ListOptions{Recursive: true, Predicate: storage.Everything}, list); err != nil {
		return nil, err
	}
	err := meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(Object))
		return nil
	})
	return objects, err
}

// Swap is Store.Swap for this resource.
func (s ResourceStore) Swap(ctx context.Context, old, replacement Object) error {
	if replacement != nil {
		replacement = replacement.DeepCopyObject().(Object)
		replacement.SetResourceVersion("")
	}
	return swap(ctx, s.storage, s.KeyPrefix(), s.New(), old, replacement)
}
