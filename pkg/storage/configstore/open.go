package configstore

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage/storagebackend"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/install"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/records"
)

// Backend holds the key prefix, codec and encryption that the server's flags set, for configs and for each optional resource.
type Backend struct {
	storagebackend.ConfigForResource
	Optional map[schema.GroupResource]storagebackend.ConfigForResource
}

// OpenEtcd opens the configs and the optional resources in the etcd at endpoint.
func OpenEtcd(backend Backend, endpoint string) (_ Store, _ Optional, closeStore func(), _ error) {
	backend.Transport, backend.CompactionInterval = storagebackend.TransportConfig{ServerList: []string{endpoint}}, 0
	opened, closeStore, err := generic.NewRawStorage(&backend.ConfigForResource, newConfig, newConfigList, KeyPrefix)
	return Store{opened}, Optional{Backend: backend, Open: generic.UndecoratedStorage}, closeStore, err
}

// InRecords describes how records hold configs.
func InRecords(definition *records.Definition, salvage func(context.Context, records.Damage) (runtime.Object, error)) records.Config {
	scheme := runtime.NewScheme()
	install.Install(scheme)
	codecs := serializer.NewCodecFactory(scheme)
	// Protobuf keeps a config at half the size of JSON, and decodes several times as fast.
	encoder := codecs.EncoderForVersion(protobuf.NewSerializer(scheme, scheme), appsv1.SchemeGroupVersion)
	return records.Config{
		Definition: definition, Resource: Resource, KeyPrefix: KeyPrefix, New: newConfig, Salvage: salvage,
		Codec: runtime.NewCodec(encoder, codecs.UniversalDecoder()),
	}
}

// OpenRecords opens the configs in records with no watch cache, and with the encryption of the server's flags.
func OpenRecords(backend Backend, config records.Config) Store {
	config.Transformer = backend.Transformer
	return Store{records.New(config)}
}
