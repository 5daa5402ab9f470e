package config

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

func (c *Controller) prune(ctx context.Context, config *appsv1.DeploymentConfig, in rollout.Input) error {
	for _, r := range expired(config, in) {
		if err := c.deleteRevision(ctx, r.ReplicationController); err != nil {
			return fmt.Errorf("pruning %s: %w", r.Name, err)
		}
	}
	return nil
}

// deleteRevision fails if the revision has changed since the cache saw it.
func (c *Controller) deleteRevision(ctx context.Context, rc *corev1.ReplicationController) error {
	err := c.Host.CoreV1().ReplicationControllers(rc.Namespace).Delete(ctx, rc.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &rc.UID, ResourceVersion: &rc.ResourceVersion},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	return apierror.IgnoreNotFound(err)
}

// expired lists the oldest revisions beyond revisionHistoryLimit, which counts neither the serving nor the newest one.
// A revision with a terminating pod is kept, because a PodDisruptionBudget cannot sync while a pod's owner is missing.
// So is one whose traffic has yet to be handed back, because a route may still lead to the Service that it owns.
func expired(config *appsv1.DeploymentConfig, in rollout.Input) revision.List {
	serving, newest := in.Revisions.Serving(), in.Revisions.Newest()
	history := slices.DeleteFunc(slices.Clone(in.Revisions), func(r *revision.Revision) bool { return r == serving || r == newest })
	surplus := max(len(history)-int(*config.Spec.RevisionHistoryLimit), 0)
	return slices.DeleteFunc(history[:surplus], func(r *revision.Revision) bool {
		asked := r.Traffic()
		return !r.Idle() || asked.Steers() || asked != nil && asked.Exceptions != "" ||
			slices.ContainsFunc(in.Pods, func(pod *corev1.Pod) bool { return r.Runs(pod) && !revision.PodEnded(pod) })
	})
}
