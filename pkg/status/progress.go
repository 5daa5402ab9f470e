package status

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// progress is the state of the latest rollout. Progressing, Reconciling and Stalled are all set from it, so they always agree.
type progress struct {
	// status is the status of Progressing. If it is empty, that condition is removed.
	status          corev1.ConditionStatus
	reason, message string
	// reconciling says what is still under way.
	reconciling *fault
	stalled     bool
}

func underWay(status corev1.ConditionStatus, reason, message string) progress {
	return progress{status: status, reason: reason, message: message, reconciling: &fault{reason, message}}
}

// CreationFailed returns the config's status after its revision of this name could not be created.
func CreationFailed(in rollout.Input, name string, cause error) appsv1.DeploymentConfigStatus {
	status := in.Config.Status.DeepCopy()
	reportProgress(status, in.Now, underWay(corev1.ConditionFalse, appsv1.ReasonRevisionCreateError, fmt.Sprintf("%s cannot be created: %v", subject(name), cause)))
	return *status
}

// Unhindered reports whether the status shows a rollout that is under way and waits for nothing but its pods to start.
func Unhindered(config string, status *appsv1.DeploymentConfigStatus) bool {
	name, message := revision.Name(config, status.LatestVersion), status.Condition(appsv1.DeploymentProgressing).Message
	return message == started(name).message || message == subject(name)+" "+isProgressing
}

const isProgressing = "is progressing"

// subject starts the messages that scripts written for OpenShift look for.
func subject(name string) string { return fmt.Sprintf("replication controller %q", name) }

func progressOf(in rollout.Input, waiting error) progress {
	status := &in.Config.Status
	name, latest := revision.Name(in.Config.Name, status.LatestVersion), in.Revisions.Get(status.LatestVersion)
	before := status.Condition(appsv1.DeploymentProgressing)
	switch {
	case latest != nil && latest.Phase().Active():
		return running(in, latest, before)
	case waiting != nil:
		return underWay(corev1.ConditionUnknown, appsv1.ReasonWaitingForImage, "no rollout can start: "+waiting.Error())
	case status.LatestVersion == 0:
		return progress{}
	case latest == nil && in.Config.Spec.Paused:
		return underWay(corev1.ConditionUnknown, appsv1.ReasonPaused, subject(name)+" is created when the config is resumed")
	// Keep the error that CreationFailed has stored for this revision.
	case latest == nil && before.Reason == appsv1.ReasonRevisionCreateError && strings.HasPrefix(before.Message, subject(name)):
		return underWay(before.Status, before.Reason, before.Message)
	case latest == nil:
		return started(name)
	case latest.Phase() == revision.Failed:
		return failed(in, latest)
	case latest.Phase() == revision.Unknown:
		return progress{status: corev1.ConditionUnknown, reason: "UnreadableAnnotation", message: subject(name) + " has no known phase", stalled: true}
	default:
		return succeeded(in, latest)
	}
}

// withPausedChange reports a change that would roll out if the config were not paused. Progressing keeps
// the last rollout's outcome, as oc expects of a config with no unfinished revision.
func withPausedChange(in rollout.Input, p progress) progress {
	config := in.Config
	latest := in.Revisions.Get(config.Status.LatestVersion)
	atRest := config.Status.LatestVersion == 0 || latest != nil && !latest.Phase().Active()
	if config.Spec.Paused && atRest && (trigger.Due(config, latest) != nil || trigger.Awaited(&config.Spec)) {
		p.reconciling, p.stalled = &fault{appsv1.ReasonPaused, "it is paused, and its change rolls out when it is resumed"}, false
	}
	return p
}

func started(name string) progress {
	return underWay(corev1.ConditionTrue, appsv1.ReasonRevisionCreated, subject(name)+" is about to roll out")
}

func running(in rollout.Input, latest *revision.Revision, before appsv1.DeploymentCondition) progress {
	state := in.History().Progress(latest).State
	waitsFor := rollout.WaitsFor(in, latest)
	says := func(what string) string { return diagnose.Explained(subject(latest.Name)+" "+what, waitsFor) }
	switch begun, hold := latest.Phase() != revision.New, in.PolicyHold(); {
	case begun && state.HeldBy() != "":
		return held(latest, state, waitsFor)
	case in.Config.Spec.Paused:
		return underWay(corev1.ConditionUnknown, appsv1.ReasonPaused, says("is paused"))
	case hold.Reason != "":
		result := underWay(corev1.ConditionTrue, appsv1.ReasonRevisionUpdated, says(isProgressing))
		result.reconciling.reason = hold.Reason
		return result
	case state.Step != nil && state.Step.AwaitsApproval || in.WaitBeforeStart().AwaitsApproval():
		result := underWay(corev1.ConditionTrue, appsv1.ReasonRevisionUpdated, says(isProgressing))
		result.reconciling.reason = appsv1.ReasonAwaitingApproval
		return result
	case before.Reason == appsv1.ReasonPaused || begun && (state.Resumed && !state.Step.Reached() || !state.PausedAt.IsZero() && !state.ScaledToZero):
		return underWay(corev1.ConditionUnknown, appsv1.ReasonResumed, says("is resumed"))
	case waitsFor == "" && (latest.Phase() != revision.Running || in.Config.Status.UpdatedReplicas == 0):
		return started(latest.Name)
	}
	return underWay(corev1.ConditionTrue, appsv1.ReasonRevisionUpdated, says(isProgressing))
}

// held reports a held rollout with the reason of a failed one, as a Deployment past its deadline does.
// What blocks it now is preferred to the cause that was stored at the timeout.
func held(latest *revision.Revision, state revision.State, waitsFor string) progress {
	cause := cmp.Or(waitsFor, state.Held)
	if step := state.Step; step != nil && step.Failure != "" {
		cause = fmt.Sprintf("at %s, %s", steps.PlanOf(latest).StepName(step.Number), step.Failure)
	}
	return progress{
		status: corev1.ConditionFalse, reason: appsv1.ReasonRolloutFailed, stalled: true,
		message: diagnose.Explained(subject(latest.Name)+" is held, and goes on once the cause is gone", cause),
	}
}

func failed(in rollout.Input, latest *revision.Revision) progress {
	outlook := "; no revision has completed, so none serves"
	if serving := in.Revisions.Serving(); serving != nil {
		outlook = "; " + serving.Name + " serves"
		if why := in.Diagnosis().WhyUnavailable(serving); why != "" {
			outlook += ", but lacks pods: " + why
		}
	}
	if asked := latest.Traffic(); asked.Steers() {
		outlook += diagnose.Explained("; the traffic is being handed back", asked.WaitsFor)
	}
	result := progress{status: corev1.ConditionFalse, stalled: true}
	if latest.Cancelled() {
		how := "cancelled"
		if ending := in.History().EndingOf(latest); ending != nil {
			how = ending.String()
		}
		result.reason, result.message = appsv1.ReasonRolloutCancelled, "the rollout of "+subject(latest.Name)+" was "+how+outlook
		return result
	}
	state, _ := latest.State()
	cause := revision.OneLine(cmp.Or(state.Failure, latest.Reason()))
	result.reason, result.message = appsv1.ReasonRolloutFailed, diagnose.Explained(subject(latest.Name)+" has failed progressing", cause)+outlook
	return result
}

func succeeded(in rollout.Input, latest *revision.Revision) progress {
	result := progress{status: corev1.ConditionTrue, reason: appsv1.ReasonRevisionAvailable, message: subject(latest.Name) + " successfully rolled out"}
	if status, want := &in.Config.Status, in.Config.Spec.SteadyReplicas(); status.Replicas != want || status.AvailableReplicas != want {
		if failure := in.Diagnosis().WhyFailing(latest); failure != "" {
			result.reconciling = &fault{health.ReasonPodsFailing, diagnose.Explained(fmt.Sprintf("%s has %d of %d pods available", latest.Name, status.AvailableReplicas, want), failure)}
		} else {
			result.reconciling = &fault{"Scaling", diagnose.Explained(fmt.Sprintf("%s is on its way to %d available pods", latest.Name, want), in.Diagnosis().WhyUnavailable(latest))}
		}
	}
	return result
}

// CauseOf returns the cause that a condition's message ends with, or "". The API has no field for it, so clients have only the message.
func CauseOf(condition appsv1.DeploymentCondition) string {
	_, cause, _ := strings.Cut(condition.Message, ": ")
	return cause
}

// WithoutSubject drops the words about the ReplicationController that oc expects at the start of a message, if a cause follows them.
func WithoutSubject(message string) string {
	if start, _, _ := strings.Cut(subject(""), `"`); strings.HasPrefix(message, start) {
		return cmp.Or(CauseOf(appsv1.DeploymentCondition{Message: message}), message)
	}
	return message
}

// reportProgress writes Progressing for oc, and Reconciling and Stalled for Helm and Flux.
func reportProgress(status *appsv1.DeploymentConfigStatus, now time.Time, p progress) {
	if p.status == "" {
		status.RemoveCondition(appsv1.DeploymentProgressing)
	} else {
		status.SetCondition(appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Status: p.status, Reason: p.reason, Message: p.message}, now)
	}
	reconciling := appsv1.DeploymentCondition{Type: appsv1.DeploymentReconciling, Status: corev1.ConditionFalse}
	if p.reconciling != nil {
		reconciling.Status, reconciling.Reason, reconciling.Message = corev1.ConditionTrue, p.reconciling.reason, p.reconciling.message
	}
	stalled := appsv1.DeploymentCondition{Type: appsv1.DeploymentStalled, Status: corev1.ConditionFalse}
	if p.stalled {
		stalled.Status, stalled.Reason, stalled.Message = corev1.ConditionTrue, p.reason, p.message
	}
	status.SetCondition(reconciling, now)
	status.SetCondition(stalled, now)
}
