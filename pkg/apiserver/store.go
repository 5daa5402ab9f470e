package apiserver

import (
	"context"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/registry/generic"
	genericapiserver "k8s.io/apiserver/pkg/server"
	etcdmetrics "k8s.io/apiserver/pkg/storage/etcd3/metrics"
	"k8s.io/apiserver/pkg/storage/storagebackend"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/deploymentconfig"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/cluster"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/etcd"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
)

// store is where the configs are kept.
type store interface {
	// Decorate wraps or replaces the function with which the registry opens its storage.
	Decorate(generic.StorageDecorator) generic.StorageDecorator
	// Prepare returns once the store has every config that has revisions in the cluster.
	Prepare(context.Context, configstore.Store, configstore.Backend) error
	// Optional gives direct access to the stored image streams, Templates and Routes, whether or not they are served.
	Optional(configstore.Backend) configstore.Optional
	// Run does the store's background work until the context ends.
	Run(context.Context)
	// Intact fails once the store has lost data since Prepare. Lost then ends, and the server exits with its cause.
	Intact(context.Context) error
	Lost() context.Context
	Close()
}

// storeKind returns the store that the flags choose. After openStore it reports the embedded etcd as an outside one,
// because openStore adds it to the etcd servers.
func (o *Options) storeKind() handover.StoreKind {
	if len(o.Recommended.Etcd.StorageConfig.Transport.ServerList) > 0 {
		return handover.OutsideEtcd
	}
	return handover.StoreKind(o.StorageType)
}

func (o *Options) installation(host *hostCluster) handover.Installation {
	return handover.Installation{Host: host.client, Dynamic: host.dynamic, Namespace: o.Namespace}
}

// openStore opens the store, and returns this replica's identity for leader election.
func (o *Options) openStore(ctx context.Context, host *hostCluster) (_ store, identity string, _ error) {
	hostname, _ := os.Hostname() // It only makes the lease easier to read.
	identity = hostname + "_" + string(uuid.NewUUID())
	if o.storeKind() == handover.Cluster {
		opened, err := cluster.Open(ctx, cluster.Options{Installation: o.installation(host), HostConfig: host.config, Identity: identity, Recover: o.Recover})
		return opened, identity, err
	}
	config := &o.Recommended.Etcd.StorageConfig
	opened, err := etcd.Open(ctx, etcd.Options{
		Installation: o.installation(host), HostConfig: host.config, Transport: config.Transport, DataDir: o.DataDir, Prefix: config.Prefix, Recover: o.Recover,
	})
	if err != nil {
		return nil, "", err
	}
	if opened.Embedded != nil {
		// Only one process can hold the volume. So a restarted server reuses the identity, and need not wait for the Lease to expire.
		config.Transport, identity = opened.Transport, "embedded_"+opened.Embedded.ID()
	}
	return opened, identity, nil
}

// copyVolume runs in the copy pod: it moves the configs from the embedded etcd's volume to the cluster store.
func (o *Options) copyVolume(ctx context.Context) error {
	host, err := o.connect()
	if err != nil {
		return err
	}
	backend, err := o.standaloneBackend()
	if err != nil {
		return err
	}
	target, err := cluster.Open(ctx, cluster.Options{Installation: o.installation(host), HostConfig: host.config})
	if err != nil {
		return err
	}
	return target.CopyVolume(ctx, o.DataDir, backend)
}

// applyStorageFlags applies the etcd flags that work without an etcd: the prefix, the encryption and the watch cache's history.
func (o *Options) applyStorageFlags(config *genericapiserver.Config) error {
	options := *o.Recommended.Etcd
	options.SkipHealthEndpoints = true
	err := options.ApplyTo(config)
	// Otherwise every metrics scrape would ask an etcd, which does not exist, for its size.
	etcdmetrics.SetStorageMonitorGetter(func() ([]etcdmetrics.Monitor, error) { return nil, nil })
	return err
}

// standaloneBackend says how configs are encoded, for a command that runs no server.
func (o *Options) standaloneBackend() (configstore.Backend, error) {
	config := genericapiserver.NewConfig(deploymentconfig.Codecs)
	if err := o.applyStorageFlags(config); err != nil {
		return configstore.Backend{}, err
	}
	return configBackend(config.RESTOptionsGetter)
}

func configBackend(getter generic.RESTOptionsGetter) (configstore.Backend, error) {
	options, err := restOptions(getter, configstore.Resource, nil)
	if err != nil {
		return configstore.Backend{}, err
	}
	backend := configstore.Backend{ConfigForResource: *options.StorageConfig, Optional: map[schema.GroupResource]storagebackend.ConfigForResource{}}
	for _, stored := range optional.AllStored {
		if options, err = restOptions(getter, stored.Resource, nil); err != nil {
			return configstore.Backend{}, err
		}
		backend.Optional[stored.Resource] = *options.StorageConfig
	}
	return backend, nil
}

// restOptions swaps in the codec of the optional groups, because the library's options hold one codec for all resources.
func restOptions(getter generic.RESTOptionsGetter, resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	options, err := getter.GetRESTOptions(resource, example)
	if err == nil && resource != configstore.Resource {
		options.StorageConfig = new(*options.StorageConfig)
		options.StorageConfig.Codec = optional.StorageCodec
	}
	return options, err
}

// storeRESTOptions makes the registries open their storage through the chosen store.
type storeRESTOptions struct {
	generic.RESTOptionsGetter
	store store
}

func (d storeRESTOptions) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	options, err := restOptions(d.RESTOptionsGetter, resource, example)
	options.Decorator = d.store.Decorate(options.Decorator)
	return options, err
}
