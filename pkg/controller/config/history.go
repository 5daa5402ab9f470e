package config

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/snapshot"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// claim adopts the revisions that carry the config's label and have no owner, releases those that lost it,
// and reports whether there were any.
func (c *Controller) claim(ctx context.Context, in rollout.Input) (bool, error) {
	config := in.Config
	var changed []*revision.Revision
	for _, rc := range c.Cache.ControllersOf(snapshot.KeyOf(config)) {
		r := revision.From(rc)
		switch {
		case rc.DeletionTimestamp != nil:
		case metav1.IsControlledBy(rc, config) && !r.Labelled():
			r = r.Copy()
			r.OwnerReferences = slices.DeleteFunc(r.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == config.UID })
			changed = append(changed, r)
		case metav1.GetControllerOfNoCopy(rc) == nil && r.Labelled():
			r = r.Copy()
			r.OwnerReferences = append(r.OwnerReferences, *metav1.NewControllerRef(config, appsv1.ConfigKind))
			changed = append(changed, r)
		}
	}
	if len(changed) == 0 {
		return false, nil
	}
	// Read the config live: adopting for one that is being deleted would have the garbage collector delete its orphans.
	live, err := c.Configs.DeploymentConfigs(config.Namespace).Get(ctx, config.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && (live.UID != config.UID || live.DeletionTimestamp != nil) {
		return true, nil
	}
	if err != nil {
		return true, err
	}
	for _, r := range changed {
		written, err := c.Host.CoreV1().ReplicationControllers(r.Namespace).Update(ctx, r.ReplicationController, metav1.UpdateOptions{})
		if err != nil {
			return true, fmt.Errorf("changing the owner of %s: %w", r.Name, err)
		}
		c.Cache.WroteRevision(written)
	}
	return true, nil
}

func (c *Controller) prune(ctx context.Context, config *appsv1.DeploymentConfig, in rollout.Input) error {
	for _, r := range expired(config, in) {
		err := c.Host.CoreV1().ReplicationControllers(r.Namespace).Delete(ctx, r.Name, metav1.DeleteOptions{
			Preconditions:     &metav1.Preconditions{UID: &r.UID, ResourceVersion: &r.ResourceVersion},
			PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("pruning %s: %w", r.Name, err)
		}
	}
	return nil
}

// expired lists the oldest revisions past revisionHistoryLimit, which counts all but the serving and the newest one.
// One with a terminating pod stays, since a PodDisruptionBudget cannot sync while a pod's owner is missing.
func expired(config *appsv1.DeploymentConfig, in rollout.Input) revision.List {
	serving, newest := in.Revisions.Serving(), in.Revisions.Newest()
	history := slices.DeleteFunc(slices.Clone(in.Revisions), func(r *revision.Revision) bool { return r == serving || r == newest })
	surplus := max(len(history)-int(*config.Spec.RevisionHistoryLimit), 0)
	return slices.DeleteFunc(history[:surplus], func(r *revision.Revision) bool {
		return !r.Idle() || slices.ContainsFunc(in.Pods, func(pod *corev1.Pod) bool { return r.Runs(pod) && !revision.PodEnded(pod) })
	})
}
