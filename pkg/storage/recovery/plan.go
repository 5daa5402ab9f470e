// Package recovery rebuilds configs from their revisions before a store serves. If a store lacked a config, its revisions
// and pods would be deleted. If it had an older version of one, the application would be rolled back.
package recovery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// observed is what plan decides from. Stored must be read before Controllers.
type observed struct {
	Stored      []*appsv1.DeploymentConfig
	Controllers []*corev1.ReplicationController
	// SameCluster says that the store was written in this cluster. Only then do missing revisions show that a config was deleted.
	SameCluster bool
}

// repair is one change to the store. It has Remove, Put or both.
type repair struct {
	Remove, Put *appsv1.DeploymentConfig
	Message     string
}

// plan returns the repairs that bring the store in line with the cluster: none if the store is up to date.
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

// HadRevisions reports whether the config's status shows that a revision of it was created.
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
	live, own := rebuild(revisions), ofYoungestOwner(revisions)
	if stored.UID != live.UID || stored.Status.LatestVersion < live.Status.LatestVersion {
		return []repair{rebuilt(stored, live)}
	}
	next, messages := stored.DeepCopy(), []string{}
	if stored.Status.LatestVersion == live.Status.LatestVersion && stored.Spec.Replicas != live.Spec.Replicas && !drainedAfterFailure(own) {
		next.Spec.Replicas = live.Spec.Replicas
		next.Generation++
		messages = append(messages, fmt.Sprintf("Set to the %d replicas that run now", live.Spec.Replicas))
	}
	// The store lacks an approval that the rollout has used since. The planner would take the rollout back.
	if history.FindForgery(stored, own) != nil {
		history.Reset(next)
		messages = append(messages, "Its history was behind its revisions, and is read from them again")
	}
	if len(messages) == 0 {
		return nil
	}
	return []repair{{Remove: stored, Put: next, Message: strings.Join(messages, ". ")}}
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
	delete(config.Annotations, extension.PolicyPlanAnnotation)
	history.Reset(config)
	// Without any managed fields, the first server-side apply would conflict on every field.
	config.ManagedFields = []metav1.ManagedFieldsEntry{{
		Manager: version.Component, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: appsv1.SchemeGroupVersion.String(), Subresource: "status",
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:status":{"f:latestVersion":{}}}`),
	}}
	if serving := revisions.Serving(); serving == newest {
		config.Spec.MinReadySeconds = serving.Spec.MinReadySeconds
	}
	if state, _ := newest.State(); newest.Phase().Active() && newest.Phase() != revision.New {
		// A gate opens when the config is resumed at a later generation than it was paused at, so the generation must not go back.
		gate := ptr.Deref(state.Gate, revision.GateStop{})
		config.Spec.Paused, config.Generation = state.Gate != nil || !state.PausedAt.IsZero() && !state.ScaledToZero, max(config.Generation, gate.PausedGeneration)
	}
	return config
}

// ofYoungestOwner sorts the revisions, and leaves out those of an earlier config of this name that await garbage collection.
func ofYoungestOwner(found revision.List) revision.List {
	youngest := slices.MaxFunc(found, func(a, b *revision.Revision) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Number, b.Number))
	})
	uid := ownership.ConfigUID(youngest)
	revisions := slices.DeleteFunc(slices.Clone(found), func(r *revision.Revision) bool { return ownership.ConfigUID(r) != uid })
	slices.SortFunc(revisions, func(a, b *revision.Revision) int { return cmp.Compare(a.Number, b.Number) })
	return revisions
}

// drainedAfterFailure reports whether the revisions' sizes cannot tell the config's replicas. While the pods of a
// failed Recreate rollout terminate, every revision has size 0, just as if a user had scaled the config to 0.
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
		return max(aim, serving.Size()) // A failed rollout is still going back to the serving revision.
	}
	return serving.Size()
}

// fromLiveTemplate replaces an unreadable encoded config: it takes the newest readable one, with the newest revision's pod template.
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
