package deploymentconfig

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

// reviewUndo checks an update that says it is an undo. It is one only if it has the template of the revision that it names.
// With --now it needs the right to approve, unless it skips no step and no approval.
func (s *Storage) reviewUndo(ctx context.Context, config, old *appsv1.DeploymentConfig) error {
	asked := change.Of(config)
	if !raisesVersion(config, old) || asked.BackTo <= 0 {
		return nil
	}
	if err := checkReason(config.Name, asked.Reason); err != nil {
		return err
	}
	revisions, err := revision.Fetch(ctx, s.host.Client.CoreV1(), old)
	if err != nil {
		return err
	}
	if !hasTemplateOf(config, revisions.Get(asked.BackTo)) {
		change.Change{Revision: asked.Revision}.NoteOn(config)
		return nil
	}
	if asked.MayApprove = false; asked.Now {
		if asked.MayApprove, err = s.may(ctx, "create", configResource, "approve", config.Name); err != nil {
			return err
		}
	}
	if asked.NoteOn(config); !asked.Now || asked.MayApprove {
		return nil
	}
	// The config controller decides again when it creates the revision, and takes the steps if this has erred.
	next, err := revision.For(config, extension.Controller)
	if err != nil {
		return err
	}
	references.Rename(next.Spec.Template, revisions.CopiesOfUndo(config))
	next.MarkCopies()
	if history.Of(old, revisions).NeedsApprover(config, revisions, next) {
		return apierrors.NewForbidden(configResource, config.Name, fmt.Errorf(
			"revision %d is no way back to something known to be good, so --now needs the right to create deploymentconfigs/approve, which %s lacks; "+
				"without --now it takes the steps, and 'kubectl dc cancel' ends a running rollout", asked.BackTo, userName(ctx)))
	}
	return nil
}

func hasTemplateOf(config *appsv1.DeploymentConfig, r *revision.Revision) bool {
	if r == nil {
		return false
	}
	earlier, err := r.SharedConfig()
	return err == nil && revision.SameTemplate(config, earlier)
}
