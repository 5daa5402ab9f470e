package etcd

import (
	"cmp"
	"context"
	"fmt"

	"go.etcd.io/etcd/client/v3/concurrency"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/recovery"
)

// lockSeconds is how long the lock outlives a replica that dies while it recovers.
const lockSeconds = 10

// Prepare brings the etcd in line with the cluster. It declares the etcd current last, so an interrupted run starts over.
func (s *Store) Prepare(ctx context.Context, configs configstore.Store, backend configstore.Backend) error {
	// Fail early if etcd is unreachable: before stopping servers that still work, and before blocking on the lock.
	if _, err := s.read(ctx); err != nil {
		return err
	}
	if err := s.Installation.StopPredecessors(ctx, s.kind()); err != nil {
		return err
	}
	if s.Embedded == nil {
		session, err := concurrency.NewSession(s.client, concurrency.WithContext(ctx), concurrency.WithTTL(lockSeconds))
		if err != nil {
			return err
		}
		defer session.Close()
		if err := concurrency.NewMutex(session, s.key("origin-lock")).Lock(ctx); err != nil {
			return err
		}
	}

	marks, err := s.Installation.Marks(ctx)
	if err != nil {
		return err
	}
	behind, err := s.importRecords(ctx, configs, backend, marks)
	if err != nil {
		return fmt.Errorf("copying the configs from the cluster store: %w", err)
	}
	if !behind {
		if behind, err = s.CatchUp(ctx, configs, backend, marks); err != nil {
			return err
		}
	}
	err = s.advance(ctx, s.read, func(c checkpoint) checkpoint {
		if c.Count = max(c.Count, marks.Checkpoint) + 1; behind {
			c.Recovered = c.Count
		}
		return c
	})
	if err != nil || s.Embedded == nil {
		return err
	}
	return s.Embedded.Recovered()
}

// CatchUp brings the configs in line with the cluster, and reports whether the store was behind it.
// Read the marks before the call: a running replica may advance them, which would make the store look behind.
func (s *Store) CatchUp(ctx context.Context, configs configstore.Store, backend configstore.Backend, marks handover.Marks) (behind bool, err error) {
	cluster, err := s.Installation.ClusterUID(ctx)
	if err != nil {
		return false, err
	}
	found, err := s.read(ctx)
	if err != nil {
		return false, err
	}
	repairer := recovery.Repairer{Host: s.Installation.Host, Configs: configs, SameCluster: found.origin == cluster, Deleted: s.wasDeleted}
	if err := s.dropDeletedNamespaces(ctx, repairer); err != nil {
		return false, err
	}
	reason := s.signOfBeingBehind(found, repairer.SameCluster, marks)
	if reason == "" {
		// Check the revisions too, because the marks may have been lost or restored together with the store.
		rebuilt, err := repairer.RebuildMissing(ctx)
		if err != nil {
			return false, err
		}
		// Other replicas of an outside etcd may be serving, and a full recovery would undo their scaling.
		if rebuilt > 0 && (s.Embedded != nil || marks.Checkpoint == 0) {
			reason = "the cluster has newer revisions"
		}
	}
	if reason != "" {
		if err := s.Optional(backend).MarkRestored(ctx); err != nil {
			return false, err
		}
	}
	if reason != "" || s.Recover {
		klog.FromContext(ctx).Info("Bringing the store in line with the revisions in the cluster", "reason", cmp.Or(reason, "--recover is set"))
		if err := repairer.RepairAll(ctx); err != nil {
			return false, err
		}
	}
	return reason != "", s.SetOrigin(ctx, cluster)
}

func (s *Store) signOfBeingBehind(found storeState, sameCluster bool, marks handover.Marks) string {
	switch {
	case found.origin == "":
		return "the store is new"
	case s.Embedded != nil && s.Embedded.Restored():
		return "the store was restored from a backup, or superseded"
	case !sameCluster:
		return "the store is from another cluster"
	case marks.Store != "" && marks.Store != s.kind():
		return fmt.Sprintf("the %s store has served since", marks.Store)
	case found.Count < marks.Checkpoint:
		return fmt.Sprintf("the store is at checkpoint %d, and the cluster has seen %d", found.Count, marks.Checkpoint)
	}
	return ""
}
