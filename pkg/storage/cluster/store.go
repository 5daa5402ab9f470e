// Package cluster keeps the configs in records, and fills the records from whichever store served before.
package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	restclient "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	"github.com/dc-apiserver/dc-apiserver/pkg/intern"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/records"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/recovery"
)

// Options configure the cluster store.
type Options struct {
	Installation handover.Installation
	HostConfig   *restclient.Config
	// Identity names this replica as the holder of the handover lock.
	Identity string
	// Recover forces a full recovery, even if the store looks current.
	Recover bool
}

// Store keeps the API's objects in records.
type Store struct {
	Options
	definition *records.Definition
}

// Open returns once the host serves records.
func Open(ctx context.Context, options Options) (*Store, error) {
	definition, err := records.Ensure(ctx, options.HostConfig, options.Installation.Namespace)
	return &Store{Options: options, definition: definition}, err
}

// Decorate makes a registry store its objects in records instead of etcd.
func (s *Store) Decorate(generic.StorageDecorator) generic.StorageDecorator {
	return func(backend *storagebackend.ConfigForResource, keyPrefix string, keyOf func(runtime.Object) (string, error), newObject, newList func() runtime.Object,
		attributes storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		config := configstore.OptionalInRecords(s.definition, backend, keyPrefix, newObject)
		if backend.GroupResource == configstore.Resource {
			config = configstore.InRecords(s.definition, recovery.Salvage(s.Installation.Host))
			config.Compact = internConfig
		}
		return records.WithCacher(config)(backend, keyPrefix, keyOf, newObject, newList, attributes, triggers, indexers)
	}
}

func internConfig(object runtime.Object) {
	config := object.(*apps.DeploymentConfig)
	config.Spec.Template = intern.Template(config.Spec.Template)
	intern.ManagedFields(config.ManagedFields)
}

// Optional opens the image streams, Templates and Routes.
func (s *Store) Optional(backend configstore.Backend) configstore.Optional {
	return configstore.OptionalRecords(backend, s.definition)
}

// Lost ends once the records' definition is known to be deleted.
func (s *Store) Lost() context.Context { return s.definition.Lost() }

// Intact fails once Lost has ended. It makes no request: the records check their definition whenever one seems absent.
func (s *Store) Intact(context.Context) error { return context.Cause(s.Lost()) }

// Run does nothing: this store has no background work.
func (*Store) Run(context.Context) {}

func (*Store) Close() {}
