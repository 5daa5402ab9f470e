package config

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// restoreWaitEnd is when a restored config stops waiting for its revisions.
func (c *Controller) restoreWaitEnd(in rollout.Input) time.Time {
	if end := restore.WaitEnd(in.Config, in.Revisions, 0); end.After(in.Now) {
		return end
	}
	// restoredWith reads every config, so it is called only once the shortest wait is over.
	return restore.WaitEnd(in.Config, in.Revisions, c.restoredWith(in.Config))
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
