package records

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/features"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	storagefeature "k8s.io/apiserver/pkg/storage/feature"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/tools/cache"
)

// WithCacher returns the registry's hook for opening a resource's storage: records, behind the standard watch cache.
// The registry supplies the Resource, KeyPrefix, Transformer and New of the config.
func WithCacher(config Config) generic.StorageDecorator {
	return func(backend *storagebackend.ConfigForResource, keyPrefix string, keyOf func(runtime.Object) (string, error), newObject, newList func() runtime.Object,
		attributes storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		if err := configureCacher(); err != nil {
			return nil, nil, err
		}
		config.Resource, config.KeyPrefix, config.Transformer, config.New = backend.GroupResource, keyPrefix, backend.Transformer, newObject
		store := New(config)
		watchCache, err := cacher.NewCacherFromConfig(cacher.Config{
			Storage: store, Versioner: store.Versioner(), GroupResource: config.Resource, EventsHistoryWindow: backend.EventsHistoryWindow,
			ResourcePrefix: keyPrefix, KeyFunc: keyOf, NewFunc: newObject, NewListFunc: newList,
			GetAttrsFunc: attributes, IndexerFuncs: triggers, Indexers: indexers, Codec: config.Codec,
		})
		if err != nil {
			return nil, nil, err
		}
		delegator := cacher.NewCacheDelegator(watchCache, store)
		return delegator, sync.OnceFunc(func() {
			delegator.Stop()
			watchCache.Stop()
		}), nil
	}
}

// configureCacher changes the two settings that the library has only as globals.
var configureCacher = sync.OnceValue(func() error {
	storagefeature.DefaultFeatureSupportChecker = withProgress{storagefeature.DefaultFeatureSupportChecker}
	// The check would list every record every five minutes.
	return utilfeature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(features.DetectCacheInconsistency): false})
})

// withProgress lets the watch cache serve consistent and streaming lists. The library learns that only from an etcd.
type withProgress struct {
	storagefeature.FeatureSupportChecker
}

func (w withProgress) Supports(feature storage.Feature) bool {
	return feature == storage.RequestWatchProgress || w.FeatureSupportChecker.Supports(feature)
}
