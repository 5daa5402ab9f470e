package etcd

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"
)

// deletionMemory is how long a deleted config's UID is remembered, so that recovery does not rebuild it from
// revisions that the garbage collector has yet to delete. etcd restarts this period when it restarts.
const deletionMemory = time.Hour

// Decorate makes each write also record what recovery needs: a checkpoint, the namespace's UID, and deletions.
func (s *Store) Decorate(open generic.StorageDecorator) generic.StorageDecorator {
	return func(backend *storagebackend.ConfigForResource, keyPrefix string, keyOf func(runtime.Object) (string, error), newObject, newList func() runtime.Object,
		attributes storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		opened, destroy, err := open(backend, keyPrefix, keyOf, newObject, newList, attributes, triggers, indexers)
		return trackedStorage{Interface: opened, store: s}, destroy, err
	}
}

type trackedStorage struct {
	storage.Interface
	store *Store
}

func (t trackedStorage) Create(ctx context.Context, key string, object, out runtime.Object, ttl uint64) error {
	if err := t.store.noteNamespace(ctx, object); err != nil {
		return err
	}
	defer t.store.noteWrite()
	return t.Interface.Create(ctx, key, object, out, ttl)
}

// GuaranteedUpdate can create too, as for server-side apply and for a stream's first tag.
func (t trackedStorage) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, cached runtime.Object,
) error {
	defer t.store.noteWrite()
	return t.Interface.GuaranteedUpdate(ctx, key, out, ignoreNotFound, preconditions, func(old runtime.Object, stored storage.ResponseMeta) (runtime.Object, *uint64, error) {
		next, ttl, err := update(old, stored)
		if err == nil && stored.ResourceVersion == 0 {
			err = t.store.noteNamespace(ctx, next)
		}
		return next, ttl, err
	}, cached)
}

// Delete records the deletion before it deletes. If deleting then fails, the entry does no harm.
func (t trackedStorage) Delete(ctx context.Context, key string, out runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, cached runtime.Object, options storage.DeleteOptions,
) error {
	defer t.store.noteWrite()
	return t.Interface.Delete(ctx, key, out, preconditions, func(ctx context.Context, object runtime.Object) error {
		if err := validate(ctx, object); err != nil {
			return err
		}
		// Go on if etcd is full, because deleting is how users free space.
		if err := t.store.rememberDeletion(ctx, object.(metav1.Object).GetUID()); !errors.Is(err, rpctypes.ErrNoSpace) {
			return err
		}
		return nil
	}, cached, options)
}

func (s *Store) rememberDeletion(ctx context.Context, uid types.UID) error {
	lease, err := s.client.Grant(ctx, int64(deletionMemory.Seconds()))
	if err == nil {
		_, err = s.client.Put(ctx, s.deletionKey(uid), "", clientv3.WithLease(lease.ID))
	}
	return err
}

func (s *Store) wasDeleted(ctx context.Context, uid types.UID) (bool, error) {
	found, err := s.client.Get(ctx, s.deletionKey(uid), clientv3.WithCountOnly())
	return err == nil && found.Count > 0, err
}

// deletionKey does not pass the UID through path.Join. It may come from a tenant's owner reference, and contain "..".
func (s *Store) deletionKey(uid types.UID) string { return s.key("deleted") + "/" + string(uid) }
