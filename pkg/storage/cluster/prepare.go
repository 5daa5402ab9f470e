package cluster

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/recovery"
)

// handoverState is what the host's objects say about which store has the newest configs.
type handoverState struct {
	// installed is this installation's UID. origin is the UID of the one that last declared the records complete.
	installed, origin types.UID
	marks             handover.Marks
	predecessors      handover.Predecessors
}

func (s *Store) readHandoverState(ctx context.Context) (h handoverState, err error) {
	if h.installed, err = s.Installation.UID(ctx); err != nil {
		return h, err
	}
	if h.origin, err = s.definition.Origin(ctx); err != nil {
		return h, err
	}
	if h.predecessors, err = s.Installation.Predecessors(ctx, handover.Cluster); err != nil {
		return h, err
	}
	h.marks, err = s.Installation.Marks(ctx)
	return h, err
}

// current reports whether the records are complete, and no other store has served since.
func (h handoverState) current() bool {
	return h.origin == h.installed && h.marks.Store == handover.Cluster && !h.newPredecessor()
}

// newPredecessor reports whether the Deployment has run with another store since the marks were written.
// The marks alone do not show that, because release 0.1.0 writes none.
func (h handoverState) newPredecessor() bool {
	return h.predecessors.Revision != 0 && h.predecessors.Revision != h.marks.PredecessorRevision
}

// volumeIsNewest reports whether the embedded etcd's volume, if there is one, has the newest configs.
func (h handoverState) volumeIsNewest() bool {
	return h.marks.Store == handover.Embedded || h.marks.Store == "" && h.origin == ""
}

// Prepare fills the records if they may be incomplete. It declares them complete last, so an interrupted run starts over.
func (s *Store) Prepare(ctx context.Context, configs configstore.Store, backend configstore.Backend) error {
	h, err := s.readHandoverState(ctx)
	if err != nil {
		return err
	}
	if h.current() && h.predecessors.Stopped() && !s.Recover {
		return nil
	}
	return s.Installation.Locked(ctx, s.Identity, func(ctx context.Context) error { return s.takeOver(ctx, configs, s.Optional(backend)) })
}

func (s *Store) takeOver(ctx context.Context, configs configstore.Store, optional configstore.Optional) error {
	if err := s.Installation.StopPredecessors(ctx, handover.Cluster); err != nil {
		return err
	}
	if err := s.Installation.RemoveCopyPod(ctx); err != nil {
		return err
	}
	h, err := s.readHandoverState(ctx)
	if err != nil {
		return err
	}
	if err := s.fill(ctx, configs, optional, h); err != nil {
		return err
	}
	if err := s.definition.SetOrigin(ctx, h.installed); err != nil {
		return err
	}
	return s.Installation.Mark(ctx, handover.Marks{Store: handover.Cluster, PredecessorRevision: h.predecessors.Revision})
}

func (s *Store) fill(ctx context.Context, configs configstore.Store, optional configstore.Optional, h handoverState) error {
	hasClaim, err := s.Installation.HasClaim(ctx)
	if err != nil {
		return err
	}
	// Records are always from this cluster, because backup tools skip them.
	repairer, log := recovery.Repairer{Host: s.Installation.Host, Configs: configs, SameCluster: true}, klog.FromContext(ctx)
	switch otherStore := h.marks.Store != "" && h.marks.Store != handover.Cluster; {
	case h.volumeIsNewest() && hasClaim:
		if err := s.Installation.RunCopyPod(ctx); err != nil {
			return fmt.Errorf("copying the configs from the claim dc-apiserver (if its data is beyond repair, delete it to have them rebuilt from their revisions): %w", err)
		}
		log.Info("The configs have moved from the claim dc-apiserver to the cluster store")
		return nil
	case otherStore:
		log.Info("The store that served last cannot be read, so the configs are rebuilt from their revisions", "store", h.marks.Store)
		return errors.Join(optional.MarkRestored(ctx), repairer.RepairAll(ctx))
	case h.origin == "" || h.newPredecessor() || s.Recover:
		log.Info("Rebuilding any configs that have revisions in the cluster")
		return repairer.RepairAll(ctx)
	case !h.current():
		// The records have outlived an uninstall, and another server may have run meanwhile.
		if rebuilt, err := repairer.RebuildMissing(ctx); err != nil || rebuilt == 0 {
			return err
		}
		return optional.MarkRestored(ctx)
	}
	return nil
}
