package etcd

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/records"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/recovery"
)

// importRecords moves the configs here from the cluster store if that store served last. Either way it declares the records stale.
func (s *Store) importRecords(ctx context.Context, configs configstore.Store, backend configstore.Backend, marks handover.Marks) (imported bool, err error) {
	definition, origin, err := s.completeRecords(ctx)
	if definition == nil {
		return false, err
	}
	newer, err := s.mayBeNewerThanRecords(ctx, origin)
	if err != nil {
		return false, err
	}
	if imported = !newer && (marks.Store == handover.Cluster || marks.Store == ""); imported {
		source := configstore.OpenRecords(backend, configstore.InRecords(definition, recovery.Salvage(s.Installation.Host)))
		if err := s.Optional(backend).MirrorFrom(ctx, configstore.OptionalRecords(backend, definition)); err != nil {
			return false, err
		}
		if err := s.mirrorConfigs(ctx, source, configs); err != nil {
			return false, err
		}
		// The records too may be behind the cluster.
		if _, err := (recovery.Repairer{Host: s.Installation.Host, Configs: configs, SameCluster: true}).RebuildMissing(ctx); err != nil {
			return false, err
		}
	}
	return imported, definition.SetOrigin(ctx, "")
}

// mayBeNewerThanRecords reports whether release 0.1.0, which writes no marks, may have served from this etcd after the cluster store.
func (s *Store) mayBeNewerThanRecords(ctx context.Context, recordsOrigin types.UID) (bool, error) {
	found, err := s.read(ctx)
	if err != nil || found.origin == "" {
		return false, err
	}
	if s.Embedded != nil {
		// A move to the cluster store marks the volume as superseded, and the next server to serve from it removes the mark.
		return !s.Embedded.Restored(), nil
	}
	installed, err := s.Installation.UID(ctx)
	return installed != recordsOrigin, err
}

// completeRecords returns the records' definition and origin, or nil if the records are missing or not declared complete.
func (s *Store) completeRecords(ctx context.Context) (*records.Definition, types.UID, error) {
	definition, err := records.Find(ctx, s.HostConfig, s.Installation.Namespace)
	if err != nil {
		return nil, "", apierror.IgnoreNotFound(err)
	}
	origin, err := definition.Origin(ctx)
	if errors.Is(err, records.ErrDefinitionLost) {
		return nil, "", nil
	}
	if origin == "" {
		return nil, "", err
	}
	return definition, origin, nil
}

func (s *Store) mirrorConfigs(ctx context.Context, source, configs configstore.Store) error {
	stored, err := source.List(ctx)
	if err != nil {
		return err
	}
	if err := configs.Mirror(ctx, stored); err != nil {
		return err
	}
	// Without SameCluster this drops no config. It only refreshes the namespace UIDs, which date from before the cluster store.
	if err := s.dropDeletedNamespaces(ctx, recovery.Repairer{Host: s.Installation.Host, Configs: configs}); err != nil {
		return err
	}
	cluster, err := s.Installation.ClusterUID(ctx)
	if err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Copied the configs from the cluster store", "configs", len(stored))
	return s.SetOrigin(ctx, cluster)
}
