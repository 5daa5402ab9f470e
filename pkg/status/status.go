// Package status derives a config's status from its revisions and their pods. It does no I/O: the config controller writes the result.
package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// Next derives the whole status, and raises latestVersion if a trigger is due. Store it in one write: a client that saw the new
// observedGeneration beside the old conditions would take the last rollout's outcome for the new one's.
func Next(in rollout.Input, services Services) appsv1.DeploymentConfigStatus {
	config := caughtUp(in)
	in.Config = config
	status := &config.Status
	waiting := fireTriggers(config, in.Revisions)

	countReplicas(status, in.Revisions)
	status.SetCondition(availability(config), in.Now)
	reportProgress(status, in.Now, withPausedChange(in, progressOf(in, waiting)))
	reportFault(status, in.Now, appsv1.DeploymentReplicaFailure, replicaFailure(in.Revisions))
	reportFault(status, in.Now, appsv1.DeploymentRevisionDamaged, damage(in.Revisions))
	reportFault(status, in.Now, appsv1.DeploymentTriggersSuspended, suspension(config))
	reportFault(status, in.Now, appsv1.DeploymentConfigurationOutdated, outdated(in))
	reportFault(status, in.Now, appsv1.DeploymentServiceUnreachable, unreachable(in, services))
	reportFault(status, in.Now, appsv1.DeploymentTrafficNotSteered, unsteered(in.Revisions, services))
	return *status
}

// caughtUp returns a copy of the config whose status has caught up with its generation and its revisions.
func caughtUp(in rollout.Input) *appsv1.DeploymentConfig {
	config := *in.Config
	config.Status = *in.Config.Status.DeepCopy()
	status := &config.Status
	status.ObservedGeneration = config.Generation
	if newest := in.Revisions.Newest(); newest != nil && newest.Number > status.LatestVersion {
		status.LatestVersion, status.Details = newest.Number, nil
		if encoded, err := newest.Config(); err == nil {
			status.Details = encoded.Status.Details
		}
	}
	return &config
}

// SetConfigurationLost sets the condition that says which copy of a ConfigMap or Secret was deleted. An empty message removes it.
func SetConfigurationLost(status *appsv1.DeploymentConfigStatus, now time.Time, message string) {
	var found *fault
	if message != "" {
		found = &fault{"CopyDeleted", message}
	}
	reportFault(status, now, appsv1.DeploymentConfigurationLost, found)
}

// outdated names the reloaded sources that the serving revision has missed, unless a rollout without steps is replacing it.
func outdated(in rollout.Input) *fault {
	serving, newest := in.Revisions.Serving(), in.Revisions.Newest()
	if serving == nil || !trigger.Reloads(in.Config) {
		return nil
	}
	state, _ := newest.State()
	lingers := in.Config.Spec.Paused || newest.Phase() == revision.Failed || in.WaitBeforeStart().Holds() || newest.Phase().Started() && (state.Options.Steps || state.HeldBy() != "")
	then, err := serving.SharedConfig()
	if !lingers || err != nil {
		return nil
	}
	var sources []string
	for _, source := range trigger.ChangedSince(in.Config, then) {
		sources = append(sources, "the "+source.String())
	}
	if slices.Sort(sources); len(sources) == 0 {
		return nil
	}
	return &fault{"SourceChanged", fmt.Sprintf("%s still serves with outdated data of %s, until a newer revision is complete", serving.Name, strings.Join(sources, " and "))}
}

func suspension(config *appsv1.DeploymentConfig) *fault {
	tags := trigger.Suspended(config)
	if len(tags) == 0 {
		return nil
	}
	return &fault{"Undone", fmt.Sprintf(
		"an undo has suspended the image trigger on %s; turn it back on with automatic: true, by applying your manifest again or with 'oc set triggers dc/%s --auto'",
		strings.Join(tags, ", "), config.Name)}
}

// fireTriggers raises latestVersion if a trigger is due. It returns an error if the rollout has to wait for an image.
func fireTriggers(config *appsv1.DeploymentConfig, revisions revision.List) (waiting error) {
	status := &config.Status
	latest := revisions.Get(status.LatestVersion)
	if config.Spec.Paused {
		return nil
	}
	if latest == nil && status.LatestVersion > 0 {
		return trigger.MissingImage(config)
	}
	due := trigger.Due(config, latest)
	if due == nil && !trigger.Awaited(&config.Spec) {
		return nil
	}
	if err := trigger.Unresolved(config); err != nil {
		if answer := status.Condition(appsv1.DeploymentImagesResolved); answer.Status == corev1.ConditionFalse {
			return fmt.Errorf("%w: %s", err, answer.Message)
		}
		return err
	}
	status.LatestVersion++
	status.Details = due
	return nil
}

func countReplicas(status *appsv1.DeploymentConfigStatus, revisions revision.List) {
	var asked int32
	status.Replicas, status.ReadyReplicas, status.AvailableReplicas, status.UpdatedReplicas = 0, 0, 0, 0
	for _, r := range revisions {
		asked += ptr.Deref(r.Spec.Replicas, 0)
		status.Replicas += r.Status.Replicas
		status.ReadyReplicas += r.Status.ReadyReplicas
		status.AvailableReplicas += r.Status.AvailableReplicas
		if r.Number == status.LatestVersion {
			status.UpdatedReplicas = r.Status.Replicas
		}
	}
	status.UnavailableReplicas = max(asked-status.AvailableReplicas, 0)
}

func availability(config *appsv1.DeploymentConfig) appsv1.DeploymentCondition {
	if config.Status.AvailableReplicas >= max(rollout.MinAvailable(config), 1) {
		return appsv1.DeploymentCondition{
			Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue,
			Reason: "MinimumReplicasAvailable", Message: "enough pods are available",
		}
	}
	return appsv1.DeploymentCondition{
		Type: appsv1.DeploymentAvailable, Status: corev1.ConditionFalse,
		Reason: "MinimumReplicasUnavailable", Message: "too few pods are available",
	}
}

// fault is the reason and message of a condition that is true.
type fault struct{ reason, message string }

func reportFault(status *appsv1.DeploymentConfigStatus, now time.Time, kind appsv1.DeploymentConditionType, found *fault) {
	if found == nil {
		status.RemoveCondition(kind)
		return
	}
	status.SetCondition(appsv1.DeploymentCondition{
		Type: kind, Status: corev1.ConditionTrue, Reason: found.reason, Message: revision.OneLine(found.message),
	}, now)
}

func replicaFailure(revisions revision.List) *fault {
	for _, r := range slices.Backward(revisions) {
		if failure := r.ReplicaFailure(); failure != nil && !r.Idle() {
			return &fault{failure.Reason, failure.Message}
		}
	}
	return nil
}

// damage reports an unreadable annotation on the newest or the serving revision. The controllers act on no others, so those are not decoded.
func damage(revisions revision.List) *fault {
	for _, r := range slices.Compact(revision.List{revisions.Newest(), revisions.Serving()}) {
		if r == nil {
			continue
		}
		if err := r.Damage(); err != nil {
			return &fault{"UnreadableAnnotation", err.Error() + "; mend it, or start a new rollout"}
		}
	}
	return nil
}
