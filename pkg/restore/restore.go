// Package restore recognizes a config that a backup tool has created, and decides how long it waits for its revisions.
// Such a tool may create the config first. Rolling it out then would repeat its hooks, and take the revisions' names.
package restore

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

// NameLabel is what Velero puts on each object that it restores.
const NameLabel = "velero.io/restore-name"

const (
	// BaseWait is the wait for the revisions. A tool restores one kind after the other, so the wait grows by
	// waitPerConfig for each further config of the same restore, up to LongestWait.
	BaseWait      = time.Minute
	waitPerConfig = time.Second
	// LongestWait bounds the wait, however many configs are restored.
	LongestWait = 15 * time.Minute

	// settleTime is how long to wait for another revision after one has arrived, since their number is unknown.
	settleTime = 5 * time.Second
)

// Labelled reports whether an object says that it was restored.
func Labelled(object metav1.Object) bool { return object.GetLabels()[NameLabel] != "" }

// Recognized reports whether a config that is about to be created has been stored under this name before, or may have been.
func Recognized(config *appsv1.DeploymentConfig) bool {
	return Labelled(config) || change.MayBeOwn(config)
}

// Begin makes a config wait for its revisions. The wait is recorded in the status, which only the server writes.
func Begin(config *appsv1.DeploymentConfig, now time.Time) {
	config.Status.SetCondition(appsv1.DeploymentCondition{
		Type: appsv1.DeploymentProgressing, Status: corev1.ConditionUnknown, Reason: appsv1.ReasonWaitingForRevisions, Message: Statement,
	}, now)
}

// Statement starts the message of that condition.
const Statement = "it was restored from a backup"

// End stops the wait, for a user who asks for a rollout.
func End(config *appsv1.DeploymentConfig) {
	if Waiting(config) {
		config.Status.RemoveCondition(appsv1.DeploymentProgressing)
	}
}

// Waiting reports whether the config waits for its revisions. Until then nothing may be started, scaled or pruned.
func Waiting(config *appsv1.DeploymentConfig) bool {
	return config.Status.Condition(appsv1.DeploymentProgressing).Reason == appsv1.ReasonWaitingForRevisions
}

// WaitEnd is when the config stops waiting, if no more revisions arrive. otherConfigs counts the other configs of the same restore.
func WaitEnd(config *appsv1.DeploymentConfig, revisions revision.List, otherConfigs int) time.Time {
	created := config.CreationTimestamp.Time
	var end time.Time
	if !complete(config, revisions) {
		end = created.Add(BaseWait + time.Duration(otherConfigs)*waitPerConfig)
	}
	for _, r := range revisions {
		if settled := r.CreationTimestamp.Add(settleTime); settled.After(end) {
			end = settled
		}
	}
	return slices.MinFunc([]time.Time{end, created.Add(LongestWait)}, time.Time.Compare)
}

// complete reports whether the revisions include one with the config's template, and the one that has its pods.
func complete(config *appsv1.DeploymentConfig, revisions revision.List) bool {
	newest, serving := revisions.Newest(), revisions.Serving()
	if newest == nil {
		return false
	}
	if rolledOut, err := newest.SharedConfig(); err != nil || !revision.SameTemplate(config, rolledOut) {
		return false
	}
	replicas := int(config.Spec.SteadyReplicas())
	switch state, _ := newest.State(); {
	case serving == nil:
		return state.First
	case newest.Phase().Active():
		return serving.Size() > 0 || replicas == 0
	}
	return serving.Size() == replicas
}
