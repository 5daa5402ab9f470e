package cluster

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/etcd"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/etcd/embedded"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/recovery"
)

// CopyVolume makes the records mirror the embedded etcd in dataDir. The volume may be behind the cluster, so this
// first recovers its content as a server would at start. It does that on a duplicate, and leaves the etcd's files unchanged.
func (s *Store) CopyVolume(ctx context.Context, dataDir string, backend configstore.Backend) error {
	h, err := s.readHandoverState(ctx)
	if err != nil {
		return err
	}
	if !h.volumeIsNewest() {
		return errors.New("the cluster store has served since this volume did, so copying the volume would lose configs")
	}
	lock, err := embedded.LockDataDir(dataDir)
	if err != nil {
		return fmt.Errorf("%s: %w", dataDir, err)
	}
	defer lock.Close()
	duplicate := func(work string) error { return embedded.CopyDataDir(dataDir, work) }
	return etcd.WithScratch(ctx, backend, duplicate, func(volume *etcd.Store, source configstore.Store, optional configstore.Optional) error {
		volume.Installation = s.Installation
		if _, err := volume.CatchUp(ctx, source, backend, h.marks); err != nil {
			return err
		}
		configs, err := source.List(ctx)
		if err != nil {
			return err
		}
		target := configstore.OpenRecords(backend, configstore.InRecords(s.definition, recovery.Salvage(s.Installation.Host)))
		if err := target.Mirror(ctx, configs); err != nil {
			return err
		}
		if err := s.Optional(backend).MirrorFrom(ctx, optional); err != nil {
			return err
		}
		klog.FromContext(ctx).Info("Copied and verified the configs", "configs", len(configs))
		return embedded.MarkSuperseded(dataDir)
	})
}
