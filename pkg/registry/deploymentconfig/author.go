package deploymentconfig

import (
	"context"

	genericrequest "k8s.io/apiserver/pkg/endpoints/request"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

func userName(ctx context.Context) string {
	if user, known := genericrequest.UserFrom(ctx); known {
		return revision.OneLine(user.GetName())
	}
	return ""
}

// noteChange records in an annotation who asked for the next rollout. It ignores what the user sent in that annotation, except
// for the undo fields in an update that raises latestVersion. The rollback subresource fills those in for the client.
func noteChange(ctx context.Context, config, old *appsv1.DeploymentConfig, raised bool) {
	next := change.Change{Revision: old.Status.LatestVersion + 1, By: userName(ctx)}
	if asked := change.Of(config); raised && asked.Revision == next.Revision && asked.BackTo > 0 {
		next.BackTo, next.Now = asked.BackTo, asked.Now
	}
	if raised || !revision.SameTemplate(config, old) {
		next.NoteOn(config)
	} else {
		change.Keep(config, old)
	}
}
