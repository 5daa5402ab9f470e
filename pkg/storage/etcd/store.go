// Package etcd keeps the configs in an etcd, embedded or outside, and notices when that etcd is behind the cluster.
package etcd

import (
	"context"
	"fmt"
	"os"
	"path"
	"sync/atomic"

	etcdtransport "go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	restclient "k8s.io/client-go/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/etcd/embedded"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
)

// Options configure an etcd store.
type Options struct {
	Installation handover.Installation
	HostConfig   *restclient.Config
	// Transport names an outside etcd. With no servers in it, an embedded one starts on DataDir.
	Transport storagebackend.TransportConfig
	DataDir   string
	// Prefix begins every key.
	Prefix string
	// Recover forces a full recovery, even if the store looks current.
	Recover bool
}

// Store is the etcd behind the API. Beside the configs, it holds these keys under the prefix:
//
//	origin           the UID of the cluster that the content belongs to; a store without it is new
//	checkpoint       a count that rises with the writes, and that the cluster remembers too
//	namespaces/NAME  the UID of a namespace with stored objects
//	deleted/UID      a config that was deleted within the last hour
type Store struct {
	Options
	// Embedded is nil for an outside etcd.
	Embedded *embedded.Server

	client *clientv3.Client
	// seen is the highest checkpoint that this process has read or written.
	seen atomic.Pointer[checkpoint]
	// written holds a signal while some write is not yet covered by a checkpoint.
	written chan struct{}
	lost    context.Context
	lose    context.CancelCauseFunc
}

// Open starts the embedded etcd or connects to the outside one.
func Open(ctx context.Context, options Options) (_ *Store, err error) {
	s := &Store{Options: options, written: make(chan struct{}, 1)}
	s.lost, s.lose = context.WithCancelCause(context.Background())
	if len(s.Transport.ServerList) == 0 {
		if s.Embedded, err = embedded.Start(ctx, s.DataDir); err != nil {
			return nil, fmt.Errorf("starting the embedded etcd in %s: %w", s.DataDir, err)
		}
		s.Transport.ServerList = []string{s.Embedded.Endpoint}
	}
	if s.client, err = dial(s.Transport); err != nil {
		s.Close()
		return nil, fmt.Errorf("connecting to etcd: %w", err)
	}
	return s, nil
}

// WithScratch runs use on a temporary etcd, whose folder fill prepares. The etcd client needs a server to reach the keys in a snapshot or a volume.
func WithScratch(ctx context.Context, backend configstore.Backend, fill func(dataDir string) error, use func(*Store, configstore.Store, configstore.Optional) error) error {
	dir, err := os.MkdirTemp("", "dc-scratch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := fill(dir); err != nil {
		return err
	}
	scratch, err := Open(ctx, Options{DataDir: dir, Prefix: backend.Prefix})
	if err != nil {
		return err
	}
	defer scratch.Close()
	configs, optional, closeConfigs, err := configstore.OpenEtcd(backend, scratch.Embedded.Endpoint)
	if err != nil {
		return err
	}
	defer closeConfigs()
	return use(scratch, configs, optional)
}

func dial(to storagebackend.TransportConfig) (_ *clientv3.Client, err error) {
	config := clientv3.Config{Endpoints: to.ServerList, Logger: zap.NewNop()}
	if files := (etcdtransport.TLSInfo{CertFile: to.CertFile, KeyFile: to.KeyFile, TrustedCAFile: to.TrustedCAFile}); !files.Empty() || to.TrustedCAFile != "" {
		if config.TLS, err = files.ClientConfig(); err != nil {
			return nil, err
		}
	}
	return clientv3.New(config)
}

// Optional opens the image streams, Templates and Routes.
func (s *Store) Optional(backend configstore.Backend) configstore.Optional {
	backend.Transport = s.Transport
	return configstore.Optional{Backend: backend, Open: s.Decorate(generic.UndecoratedStorage)}
}

// Close also stops the embedded etcd.
func (s *Store) Close() {
	if s.client != nil {
		_ = s.client.Close() // Its only error is that the client was closed.
	}
	if s.Embedded != nil {
		s.Embedded.Close()
	}
}

func (s *Store) kind() handover.StoreKind {
	if s.Embedded != nil {
		return handover.Embedded
	}
	return handover.OutsideEtcd
}

func (s *Store) key(parts ...string) string { return path.Join("/", s.Prefix, path.Join(parts...)) }
