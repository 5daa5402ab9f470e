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
	// A creation has no resource version to conflict with a resize that Sync makes meanwhile, so there must be none to make.
	// And a size that the serving revision has is one that admission rules for updates are known to allow.
	serving := in.Revisions.Serving()
	resizing := slices.ContainsFunc(in.Revisions, func(r *revision.Revision) bool { return r != serving && !r.Idle() })
	if resizing || serving == nil || serving.Size() != int(in.Config.Spec.Replicas) || !c.slots.take(cache.KeyOf(in.Config), in.Now) {
		return nil, nil
	}
	in.Revisions = append(slices.Clone(in.Revisions), created)
	for _, step := range rollout.Plan(in, c.Deployer).Steps {
		update, isUpdate := step.(rollout.UpdateRevision)
		switch event, isEvent := step.(rollout.Event); {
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
