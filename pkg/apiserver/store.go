package apiserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	etcdtransport "go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/storage/storagebackend"

	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/etcd"
)

// store is the etcd behind the API.
type store struct {
	// embedded is nil for an outside etcd.
	embedded *etcd.Server
	client   *clientv3.Client
	// originKey holds the UID of the cluster that the content belongs to. A store without it is new.
	originKey string
	// identity is this server's name in the controllers' lease.
	identity string
}

// openStore starts the embedded etcd, unless --etcd-servers names another.
func (o *Options) openStore(ctx context.Context) (_ *store, err error) {
	config := &o.Recommended.Etcd.StorageConfig
	hostname, _ := os.Hostname() // It only makes the lease easier to read.
	s := &store{originKey: path.Join("/", config.Prefix, "origin"), identity: hostname + "_" + string(uuid.NewUUID())}
	if len(config.Transport.ServerList) == 0 {
		if s.embedded, err = etcd.Start(ctx, o.DataDir); err != nil {
			return nil, fmt.Errorf("starting the embedded etcd in %s: %w", o.DataDir, err)
		}
		// Only one process at a time can hold the data, so its successor need not wait for the lease to run out.
		config.Transport.ServerList, s.identity = []string{s.embedded.Endpoint}, "embedded_"+s.embedded.ID()
	}
	if s.client, err = dial(config.Transport); err != nil {
		s.close()
		return nil, fmt.Errorf("connecting to etcd: %w", err)
	}
	return s, nil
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

// origin is empty for a new store.
func (s *store) origin(ctx context.Context) (types.UID, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	found, err := s.client.Get(ctx, s.originKey)
	if err != nil {
		return "", fmt.Errorf("etcd at %s does not answer: %w", strings.Join(s.client.Endpoints(), ", "), err)
	}
	if len(found.Kvs) == 0 {
		return "", nil
	}
	return types.UID(found.Kvs[0].Value), nil
}

// guard returns a check that stops the server if the store has been emptied, so that its next start recovers.
func (s *store) guard(stop context.CancelCauseFunc) func(context.Context) error {
	if s.embedded != nil {
		return nil
	}
	return func(ctx context.Context) error {
		origin, err := s.origin(ctx)
		if err == nil && origin == "" {
			stop(errStoreLost)
			return errStoreLost
		}
		return err
	}
}

var errStoreLost = errors.New("etcd has lost its data; the server restarts to rebuild the configs from their revisions")

func (s *store) close() {
	if s.client != nil {
		_ = s.client.Close() // It only reports that it was closed.
	}
	if s.embedded != nil {
		s.embedded.Close()
	}
}
