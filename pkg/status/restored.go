package status

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
)

// AwaitingRevisions returns the status of a restored config that waits until end for its revisions.
func AwaitingRevisions(in rollout.Input, end time.Time) appsv1.DeploymentConfigStatus {
	config := caughtUp(in)
	countReplicas(&config.Status, in.Revisions)
	config.Status.SetCondition(availability(config), in.Now)
	reportProgress(&config.Status, in.Now, underWay(corev1.ConditionUnknown, appsv1.ReasonWaitingForRevisions, diagnose.Explained(restore.Statement, fmt.Sprintf(
		"it waits until %s for its revisions to be restored too; 'kubectl dc latest %s' rolls it out now", end.UTC().Format(time.RFC3339), config.Name))))
	return config.Status
}
