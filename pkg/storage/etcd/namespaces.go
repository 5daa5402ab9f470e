package etcd

import (
	"context"
	"path"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/recovery"
)

// The host can delete a namespace without asking us to delete its objects: while the server is uninstalled, or their group is
// not served. They must not reappear in a new namespace of that name, so the store remembers each namespace's UID.

// noteNamespace remembers the UID of an object's namespace. Call it before creating the object.
func (s *Store) noteNamespace(ctx context.Context, object runtime.Object) error {
	namespace, err := s.Installation.Host.CoreV1().Namespaces().Get(ctx, object.(metav1.Object).GetNamespace(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	if err := s.dropOptionalIfRecreated(ctx, namespace.Name, namespace.UID); err != nil {
		return err
	}
	return s.rememberNamespace(ctx, namespace.Name, namespace.UID)
}

func (s *Store) rememberNamespace(ctx context.Context, name string, uid types.UID) error {
	key := s.key("namespaces", name)
	_, err := s.client.Txn(ctx).If(clientv3.Compare(clientv3.Value(key), "=", string(uid))).Else(clientv3.OpPut(key, string(uid))).Commit()
	return err
}

// dropDeletedNamespaces removes the objects of deleted namespaces, and updates the remembered UIDs.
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

func (s *Store) optionalDeletions(namespace string) (deletions []clientv3.Op) {
	for _, stored := range optional.AllStored {
		deletions = append(deletions, clientv3.OpDelete(s.key(stored.KeyPrefix(), namespace)+"/", clientv3.WithPrefix()))
	}
	return deletions
}

// dropOptionalIfRecreated removes a namespace's image streams, Templates and Routes if its UID is not the remembered one.
func (s *Store) dropOptionalIfRecreated(ctx context.Context, name string, uid types.UID) error {
	remembered := clientv3.Value(s.key("namespaces", name))
	_, err := s.client.Txn(ctx).If(clientv3.Compare(remembered, "!=", string(uid)), clientv3.Compare(remembered, "!=", "")).Then(s.optionalDeletions(name)...).Commit()
	return err
}

// dropOptionalOfDeleted removes the image streams, Templates and Routes of all deleted namespaces, and adds the others' UIDs to current.
func (s *Store) dropOptionalOfDeleted(ctx context.Context, sameCluster bool, remembered, current recovery.NamespaceUIDs) error {
	names := sets.New[string]()
	for _, stored := range optional.AllStored {
		prefix := s.key(stored.KeyPrefix()) + "/"
		found, err := s.client.Get(ctx, prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
		if err != nil {
			return err
		}
		for _, entry := range found.Kvs {
			names.Insert(path.Dir(strings.TrimPrefix(string(entry.Key), prefix)))
		}
	}
	for name := range names {
		live, err := s.Installation.Host.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if uid := remembered[name]; !sameCluster || uid == "" || uid == live.UID {
			current[name] = live.UID
		} else if _, err := s.client.Txn(ctx).Then(s.optionalDeletions(name)...).Commit(); err != nil {
			return err
		}
	}
	return nil
}
