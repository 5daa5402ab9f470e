// Package health sums up a config's status in one word, for tables.
package health

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// ReasonPodsFailing is the reason of Reconciling when the pods of a complete revision fail, and are not merely starting.
const ReasonPodsFailing = "PodsFailing"

// Word is a config's state.
type Word string

// The states. docs/status.md explains each.
const (
	Down             Word = "Down"
	Paused           Word = "Paused"
	RollingOut       Word = "RollingOut"
	AwaitingApproval Word = appsv1.ReasonAwaitingApproval
	Frozen           Word = appsv1.ReasonFrozen
	BlockedByPolicy  Word = appsv1.ReasonBlockedByPolicy
	Failed           Word = "Failed"
	Degraded         Word = "Degraded"
	Restoring        Word = "Restoring"
	Scaling          Word = "Scaling"
	NotStarted       Word = "NotStarted"
	Idle             Word = "Idle"
	Healthy          Word = "Healthy"
)

// Of returns the worst word that applies, and the message of the condition behind it.
func Of(config *appsv1.DeploymentConfig) (word Word, cause string) {
	status := &config.Status
	reconciling, stalled := status.Condition(appsv1.DeploymentReconciling), status.Condition(appsv1.DeploymentStalled)
	isReconciling, isStalled := reconciling.Status == corev1.ConditionTrue, stalled.Status == corev1.ConditionTrue
	if cause = reconciling.Message; isStalled {
		cause = stalled.Message
	}
	wanted, failing := config.Spec.SteadyReplicas(), reconciling.Reason == ReasonPodsFailing
	complete := status.Condition(appsv1.DeploymentProgressing).Reason == appsv1.ReasonRevisionAvailable
	lost, refused := status.Condition(appsv1.DeploymentConfigurationLost), status.Condition(appsv1.DeploymentTriggerRefused)
	switch unreachable := status.Condition(appsv1.DeploymentServiceUnreachable); {
	case unreachable.Status == corev1.ConditionTrue:
		return Down, unreachable.Message
	case wanted > 0 && status.AvailableReplicas == 0 && (failing || isStalled || complete && config.Spec.Paused):
		return Down, cause
	case isStalled:
		return Failed, cause
	case failing:
		return Degraded, cause
	case lost.Status == corev1.ConditionTrue:
		return Degraded, lost.Message
	case reconciling.Reason == appsv1.ReasonWaitingForRevisions:
		return Restoring, cause
	case config.Spec.Paused:
		return Paused, cause
	case AwaitsApproval(config), HeldByPolicy(config):
		return Word(reconciling.Reason), cause
	case refused.Status == corev1.ConditionTrue && !isReconciling:
		return Degraded, refused.Message
	case isReconciling && complete:
		return Scaling, cause
	case isReconciling:
		return RollingOut, cause
	case status.LatestVersion == 0:
		return NotStarted, ""
	case wanted == 0:
		return Idle, ""
	}
	return Healthy, ""
}

// AwaitsApproval reports whether the latest rollout waits only for a person.
func AwaitsApproval(config *appsv1.DeploymentConfig) bool {
	return config.Status.Condition(appsv1.DeploymentReconciling).Reason == appsv1.ReasonAwaitingApproval
}

// HeldByPolicy reports whether the latest rollout waits for the end of a freeze, or for a policy or the config to be mended.
func HeldByPolicy(config *appsv1.DeploymentConfig) bool {
	reason := Word(config.Status.Condition(appsv1.DeploymentReconciling).Reason)
	return reason == Frozen || reason == BlockedByPolicy
}

// Ready is the READY column, such as 0/1: the ready pods of all revisions, and the desired replicas.
func Ready(config *appsv1.DeploymentConfig) string {
	return fmt.Sprintf("%d/%d", config.Status.ReadyReplicas, config.Spec.SteadyReplicas())
}
