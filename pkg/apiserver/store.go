package apiserver

import (
	"context"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/etcd"
)

// store is the etcd behind the API.
type store struct {
	// identity is this server's name in the controllers' lease.
	identity string
	close    func()
}

// openStore starts the embedded etcd, unless --etcd-servers names another.
func (o *Options) openStore(ctx context.Context) (*store, error) {
	transport := &o.Recommended.Etcd.StorageConfig.Transport
	if len(transport.ServerList) > 0 {
		hostname, err := os.Hostname()
		return &store{identity: hostname + "_" + string(uuid.NewUUID()), close: func() {}}, err
	}
	embedded, err := etcd.Start(ctx, o.DataDir)
	if err != nil {
		return nil, fmt.Errorf("starting the embedded etcd in %s: %w", o.DataDir, err)
	}
	transport.ServerList = []string{embedded.Endpoint}
	// Only one process at a time can hold the data, so its successor need not wait for the lease to run out.
	return &store{identity: "embedded_" + embedded.ID(), close: embedded.Close}, nil
}
