package etcd

import (
	"context"
	"path"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/registry/generic"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/recovery"
)

// While a group is not served, the host deletes namespaces without asking for its objects. They must not
// turn up in a later namespace of the same name. These work on keys, so that nothing has to be decoded.

// Optional opens the image streams and Templates.
func (s *Store) Optional(backend configstore.Backend) configstore.Optional {
	backend.Transport = s.Transport
	return configstore.Optional{Backend: backend, Open: s.Decorate(generic.UndecoratedStorage)}
}

func (s *Store) optionalDeletions(namespace string) (deletions []clientv3.Op) {
	for _, stored := range optional.AllStored {
		deletions = append(deletions, clientv3.OpDelete(s.key(stored.KeyPrefix(), namespace)+"/", clientv3.WithPrefix()))
	}
	return deletions
}

// dropOptionalOfNamesake removes the objects of an earlier namespace of this name, if one is remembered.
func (s *Store) dropOptionalOfNamesake(ctx context.Context, name string, uid types.UID) error {
	remembered := clientv3.Value(s.key("namespaces", name))
	_, err := s.client.Txn(ctx).If(clientv3.Compare(remembered, "!=", string(uid)), clientv3.Compare(remembered, "!=", "")).Then(s.optionalDeletions(name)...).Commit()
	return err
}

// dropOptionalOfDeleted does that for all namespaces, and adds the UIDs of those that still have such objects to current.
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
