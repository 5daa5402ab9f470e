// Package recovery rebuilds configs from their revisions. A store that lacks a config makes the garbage
// collector delete its revisions and pods, and one that has an older form of it rolls the application back.
package recovery

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// observed are what a recovery starts from. Stored is read before Controllers.
type observed struct {
	Stored      []*appsv1.DeploymentConfig
	Controllers []*corev1.ReplicationController
	// SameCluster says that the store's content was written in this cluster, so that its configs had revisions here.
	SameCluster bool
}

// repair is one change to the store. It has Remove, Put or both.
type repair struct {
	Remove, Put *appsv1.DeploymentConfig
	Message     string
}

// plan lists what brings the store in line with the cluster. For a store that is up to date, that is nothing.
func plan(found observed) []repair {
	owned := map[types.NamespacedName]revision.List{}
	for _, rc := range found.Controllers {
		r, owner := revision.From(rc), metav1.GetControllerOfNoCopy(rc)
		if r != nil && r.Labelled() && rc.DeletionTimestamp == nil && ownership.ConfigUID(rc) != "" && (owner == nil || owner.Name == r.ConfigName) {
			key := types.NamespacedName{Namespace: rc.Namespace, Name: r.ConfigName}
			owned[key] = append(owned[key], r)
		}
	}
	var repairs []repair
	for _, stored := range found.Stored {
		key := types.NamespacedName{Namespace: stored.Namespace, Name: stored.Name}
		if revisions := owned[key]; len(revisions) > 0 {
			repairs = append(repairs, catchUp(stored, revisions)...)
		} else if found.SameCluster && HadRevisions(stored) {
			repairs = append(repairs, repair{Remove: stored, Message: "Removed from the restored store: its revisions show that it was deleted after the backup"})
		}
		delete(owned, key)
	}
	for _, revisions := range owned {
		repairs = append(repairs, rebuilt(nil, rebuild(revisions)))
	}
	return repairs
}

// HadRevisions is false for a config whose first revision has yet to be made.
func HadRevisions(config *appsv1.DeploymentConfig) bool {
	reason := config.Status.Condition(appsv1.DeploymentProgressing).Reason
	return config.Status.LatestVersion > 1 || config.Status.Replicas > 0 ||
		slices.Contains([]string{appsv1.ReasonRevisionUpdated, appsv1.ReasonRevisionAvailable, appsv1.ReasonRolloutFailed, appsv1.ReasonRolloutCancelled}, reason)
}

func rebuilt(replaced, config *appsv1.DeploymentConfig) repair {
	return repair{Remove: replaced, Put: config, Message: fmt.Sprintf("Rebuilt from %s with %d replicas; apply its manifest again for any change that was not rolled out",
		revision.Name(config.Name, config.Status.LatestVersion), config.Spec.Replicas)}
}

func catchUp(stored *appsv1.DeploymentConfig, revisions revision.List) []repair {
	switch live := rebuild(revisions); {
	case stored.UID != live.UID || stored.Status.LatestVersion < live.Status.LatestVersion:
		return []repair{rebuilt(stored, live)}
	case stored.Status.LatestVersion == live.Status.LatestVersion && stored.Spec.Replicas != live.Spec.Replicas && !drainedAfterFailure(ofYoungestOwner(revisions)):
		scaled := stored.DeepCopy()
		scaled.Spec.Replicas = live.Spec.Replicas
		scaled.Generation++
		return []repair{{Remove: stored, Put: scaled, Message: fmt.Sprintf("Set to the %d replicas that run now", live.Spec.Replicas)}}
	}
	return nil
}

// rebuild returns the config that owns the newest of these revisions, such that it starts no rollout and moves no pod.
func rebuild(found revision.List) *appsv1.DeploymentConfig {
	revisions := ofYoungestOwner(found)
	newest := revisions.Newest()
	config, err := newest.Config()
	if err != nil {
		config = fromLiveTemplate(revisions)
	}
	config.Namespace, config.Name, config.UID = newest.Namespace, newest.ConfigName, ownership.ConfigUID(newest)
	config.CreationTimestamp = cmp.Or(config.CreationTimestamp, revisions[0].CreationTimestamp)
	config.DeletionTimestamp, config.Generation = nil, max(config.Generation, 1)
	config.Status.LatestVersion, config.Spec.Replicas = newest.Number, int32(runningReplicas(config, revisions))
	// With no entry at all, the first server-side apply would find every field owned by someone else.
	config.ManagedFields = []metav1.ManagedFieldsEntry{{
		Manager: version.Component, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: appsv1.SchemeGroupVersion.String(), Subresource: "status",
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:status":{"f:latestVersion":{}}}`),
	}}
	if serving := revisions.Serving(); serving == newest {
		config.Spec.MinReadySeconds = serving.Spec.MinReadySeconds
	}
	if state, _ := newest.State(); newest.Phase().Active() && newest.Phase() != revision.New {
		// A gate opens at a later generation than the one that it paused.
		gate := ptr.Deref(state.Gate, revision.GateStop{})
		config.Spec.Paused, config.Generation = state.Gate != nil || !state.PausedAt.IsZero() && !state.ScaledToZero, max(config.Generation, gate.PausedGeneration)
	}
	return config
}

// ofYoungestOwner sorts the revisions, less those of an earlier config of this name that have not been collected yet.
func ofYoungestOwner(found revision.List) revision.List {
	youngest := slices.MaxFunc(found, func(a, b *revision.Revision) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Number, b.Number))
	})
	uid := ownership.ConfigUID(youngest)
	revisions := slices.DeleteFunc(slices.Clone(found), func(r *revision.Revision) bool { return ownership.ConfigUID(r) != uid })
	slices.SortFunc(revisions, func(a, b *revision.Revision) int { return cmp.Compare(a.Number, b.Number) })
	return revisions
}

// drainedAfterFailure says that the sizes do not show the config's replicas. While the pods of a failed
// Recreate rollout terminate, every revision has size 0, just as after a user has scaled the config to 0.
func drainedAfterFailure(revisions revision.List) bool {
	newest, serving := revisions.Newest(), revisions.Serving()
	return serving != nil && newest.Phase() == revision.Failed && serving.Size() == 0
}

func runningReplicas(config *appsv1.DeploymentConfig, revisions revision.List) int {
	newest, serving := revisions.Newest(), revisions.Serving()
	aim := newest.Desired()
	if aim < 0 {
		aim = int(config.Spec.Replicas)
	}
	switch {
	case newest.Phase().Active() || serving == nil || config.Spec.Test || drainedAfterFailure(revisions):
		return aim
	case slices.ContainsFunc(revisions, func(r *revision.Revision) bool { return r != serving && !r.Idle() }):
		return max(aim, serving.Size()) // It is still on its way back.
	}
	return serving.Size()
}

// fromLiveTemplate stands in for an encoded config that cannot be read: an older one, with the pods that run now.
func fromLiveTemplate(revisions revision.List) *appsv1.DeploymentConfig {
	config := &appsv1.DeploymentConfig{}
	for _, r := range revisions {
		if readable, err := r.Config(); err == nil {
			config = readable
		}
	}
	live := revisions.Newest().DeepCopy()
	config.Spec.Template, config.Spec.Selector = live.Spec.Template, live.Spec.Selector
	delete(config.Spec.Selector, revision.PodRevisionLabel)
	delete(config.Spec.Template.Labels, revision.PodRevisionLabel)
	appsv1.SetObjectDefaults_DeploymentConfig(config)
	return config
}
