package deployment

import (
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// Start returns a revision that is about to be created as its first update would leave it, with the events to send
// once it exists. That spares the host two updates. It returns nil if the rollout cannot start right away.
func (c *Controller) Start(in rollout.Input, created *revision.Revision) (started *revision.Revision, events []rollout.Event) {
	// The cache may lack a revision whose creation got no answer, and two must never roll out at once.
	if in.Revisions.Get(created.Number-1) == nil {
		return nil, nil
	}
	// A creation cannot conflict with a concurrent resize by Sync, so require that no resize is due.
	// Also require the serving revision's size, which admission rules for updates are known to allow.
	serving := in.Revisions.Serving()
	resizing := slices.ContainsFunc(in.Revisions, func(r *revision.Revision) bool { return r != serving && !r.Idle() })
	if resizing || serving == nil || serving.Size() != int(in.Config.Spec.Replicas) || !c.slots.take(cache.KeyOf(in.Config), in.Now) {
		return nil, nil
	}
	in.Revisions = append(slices.Clone(in.Revisions), created)
	for _, action := range rollout.Plan(in, c.Deployer).Actions {
		update, isUpdate := action.(rollout.UpdateRevision)
		switch event, isEvent := action.(rollout.Event); {
		case isEvent:
			events = append(events, event)
		case isUpdate && update.Revision.Name == created.Name:
			started = update.Revision
		default:
			return nil, nil
		}
	}
	return started, events
}
