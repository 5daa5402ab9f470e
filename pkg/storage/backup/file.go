// Package backup saves and restores the content of any store. A backup is always an etcd snapshot,
// so a backup from one kind of store can be restored into any other.
package backup

import (
	"context"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/etcd"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/etcd/embedded"
)

// Every store has to read and write etcd snapshots, because the embedded etcd restores nothing else and existing backups have that format.

// Content is what a backup holds.
type Content struct {
	// Cluster is the UID of the cluster in which it was taken.
	Cluster  types.UID
	Configs  []*appsv1.DeploymentConfig
	Optional configstore.Objects
}

// Read decodes a backup, using the backend's key prefix and encryption.
func Read(ctx context.Context, in io.Reader, backend configstore.Backend) (content Content, err error) {
	stage := func(dir string) error { return embedded.Stage(dir, in) }
	err = etcd.WithScratch(ctx, backend, stage, func(scratch *etcd.Store, configs configstore.Store, optional configstore.Optional) error {
		if content.Cluster, err = scratch.Origin(ctx); err != nil {
			return err
		}
		if content.Cluster == "" {
			return fmt.Errorf("the backup has no store of this server under the --etcd-prefix %s", backend.Prefix)
		}
		if content.Configs, err = configs.List(ctx); err != nil {
			return err
		}
		content.Optional, err = optional.List(ctx)
		return err
	})
	return content, err
}

// write encodes a backup. It writes nothing to out until the backup is complete.
func write(ctx context.Context, out io.Writer, backend configstore.Backend, content Content) error {
	empty := func(string) error { return nil }
	return etcd.WithScratch(ctx, backend, empty, func(scratch *etcd.Store, configs configstore.Store, optional configstore.Optional) error {
		if err := configs.Mirror(ctx, content.Configs); err != nil {
			return err
		}
		if err := optional.Mirror(ctx, content.Optional); err != nil {
			return err
		}
		if err := scratch.SetOrigin(ctx, content.Cluster); err != nil {
			return err
		}
		return embedded.Save(ctx, scratch.DataDir, out)
	})
}
