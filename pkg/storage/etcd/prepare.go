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

// Prepare makes the store fit to serve. What declares it so is written last, so one that is interrupted starts again.
func (s *Store) Prepare(ctx context.Context, configs configstore.Store, backend configstore.Backend) error {
	// An etcd that does not answer must not cost the servers that still work, and the lock would wait for it in silence.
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
// The marks must have been read before the call, since a running replica moves them after the checkpoint.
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
		// The marks prove nothing if they were lost or restored along with the store. The revisions still do.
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
