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

// WithCacher returns a StorageDecorator that opens records behind the standard watch cache.
// The registry supplies the config's Resource, KeyPrefix, Transformer and New.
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
	// The cache's consistency check would list every record every five minutes.
	return utilfeature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(features.DetectCacheInconsistency): false})
})

// withProgress declares support for watch progress requests, which consistent and streaming lists from the watch cache need.
// The library would otherwise detect that only from an etcd's version.
type withProgress struct {
	storagefeature.FeatureSupportChecker
}

func (w withProgress) Supports(feature storage.Feature) bool {
	return feature == storage.RequestWatchProgress || w.FeatureSupportChecker.Supports(feature)
}
