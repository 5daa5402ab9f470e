package etcd

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/recovery"
)

// deletionMemory is how long the garbage collector may take over a deleted config's revisions.
// etcd starts it anew after a restart.
const deletionMemory = time.Hour

// Decorate has a resource's writes leave what the next start needs to judge the store by.
func (s *Store) Decorate(open generic.StorageDecorator) generic.StorageDecorator {
	return func(backend *storagebackend.ConfigForResource, keyPrefix string, keyOf func(runtime.Object) (string, error), newObject, newList func() runtime.Object,
		attributes storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		opened, destroy, err := open(backend, keyPrefix, keyOf, newObject, newList, attributes, triggers, indexers)
		return tracked{Interface: opened, store: s}, destroy, err
	}
}

type tracked struct {
	storage.Interface
	store *Store
}

// noteNamespace comes before an object's creation.
func (s *Store) noteNamespace(ctx context.Context, object runtime.Object) error {
	namespace, err := s.Installation.Host.CoreV1().Namespaces().Get(ctx, object.(metav1.Object).GetNamespace(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	if err := s.dropOptionalOfNamesake(ctx, namespace.Name, namespace.UID); err != nil {
		return err
	}
	return s.rememberNamespace(ctx, namespace.Name, namespace.UID)
}

func (t tracked) Create(ctx context.Context, key string, object, out runtime.Object, ttl uint64) error {
	if err := t.store.noteNamespace(ctx, object); err != nil {
		return err
	}
	defer t.store.noteWrite()
	return t.Interface.Create(ctx, key, object, out, ttl)
}

// GuaranteedUpdate can create too, as for server-side apply and for a stream's first tag.
func (t tracked) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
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

// Delete notes the deletion first. A note for a config that is still there does no harm.
func (t tracked) Delete(ctx context.Context, key string, out runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, cached runtime.Object, options storage.DeleteOptions,
) error {
	defer t.store.noteWrite()
	return t.Interface.Delete(ctx, key, out, preconditions, func(ctx context.Context, object runtime.Object) error {
		deleted, err := meta.Accessor(object)
		if err != nil {
			return err
		}
		if err := validate(ctx, object); err != nil {
			return err
		}
		// Deleting is the way out of a full etcd.
		if err := t.store.rememberDeletion(ctx, deleted.GetUID()); !errors.Is(err, rpctypes.ErrNoSpace) {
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

// deletionKey takes the UID as it is. It may come from a tenant's owner reference, so it must not act as a path.
func (s *Store) deletionKey(uid types.UID) string { return s.key("deleted") + "/" + string(uid) }

func (s *Store) rememberNamespace(ctx context.Context, name string, uid types.UID) error {
	key := s.key("namespaces", name)
	_, err := s.client.Txn(ctx).If(clientv3.Compare(clientv3.Value(key), "=", string(uid))).Else(clientv3.OpPut(key, string(uid))).Commit()
	return err
}

// dropDeletedNamespaces also brings the remembered UIDs up to date.
func (s *Store) dropDeletedNamespaces(ctx context.Context, repairer recovery.Repairer) error {
	prefix := s.key("namespaces") + "/"
	stored, err := s.client.Get(ctx, prefix, clientv3.WithPrefix())
	if err != nil {
		return err
	}
	remembered := recovery.NamespaceUIDs{}
	for _, entry := range stored.Kvs {
		remembered[strings.TrimPrefix(string(entry.Key), prefix)] = types.UID(entry.Value)
	}
	current, err := repairer.DropDeletedNamespaces(ctx, remembered)
	if err != nil {
		return err
	}
	if err := s.dropOptionalOfDeleted(ctx, repairer.SameCluster, remembered, current); err != nil {
		return err
	}
	for name, uid := range current {
		if old, known := remembered[name]; !known || old != uid {
			if err := s.rememberNamespace(ctx, name, uid); err != nil {
				return err
			}
		}
	}
	for name := range remembered {
		if _, used := current[name]; !used {
			if _, err := s.client.Delete(ctx, prefix+name); err != nil {
				return err
			}
		}
	}
	return nil
}
