package config

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// awaitRevisions is the whole sync of a restored config until its wait ends. It returns the status meanwhile, and how long that holds.
func (c *Controller) awaitRevisions(in rollout.Input) (status appsv1.DeploymentConfigStatus, left time.Duration) {
	end := restore.WaitEnd(in.Config, in.Revisions, 0)
	if !end.After(in.Now) {
		// Counting costs a walk over all configs, so it comes only once the shortest wait is over.
		end = restore.WaitEnd(in.Config, in.Revisions, c.restoredWith(in.Config))
	}
	config := observed(in)
	count(&config.Status, in.Revisions)
	config.Status.SetCondition(availability(config), in.Now)
	report(&config.Status, in.Now, underWay(corev1.ConditionUnknown, appsv1.ReasonWaitingForRevisions, explained(restore.Statement, fmt.Sprintf(
		"it waits until %s for its revisions to be restored too; 'kubectl dc latest %s' rolls it out now", end.UTC().Format(time.RFC3339), config.Name))))
	return config.Status, end.Sub(in.Now)
}

// restoredWith counts the other configs of the same restore.
func (c *Controller) restoredWith(config *appsv1.DeploymentConfig) (others int) {
	if !restore.Labelled(config) {
		return 0
	}
	for _, other := range c.Cache.ConfigsIn(metav1.NamespaceAll) {
		if other.UID != config.UID && other.Labels[restore.NameLabel] == config.Labels[restore.NameLabel] {
			others++
		}
	}
	return others
}
