package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// startStage is a New revision's. It starts the rollout afresh, whatever an earlier try left on the revision.
type startStage struct{ position }

func (startStage) advance(f *facts, d *draft) outcome {
	runsHookPods := slices.ContainsFunc(f.stages, func(s stage) bool { _, is := s.(execStage); return is })
	for _, pod := range f.Helpers {
		if runsHookPods && mayStillRun(pod, f.Now) && f.ownerOfHelper(pod) != nil && !f.target.Ignored() {
			return failed("%s%s", mayStillRunMessage(pod.Name), askToRetry)
		}
	}
	// After a refusal the start is an update of its own, since timeoutSeconds counts only from then.
	earlier, unreadable := f.target.State()
	refused := earlier.Refusal != "" && !f.paused()
	if awaitsDeployerOutcome(f.others) || !refused && followScale(f, d) != proceed {
		return wait
	}
	// The next revision may exist already, and have been created as started.
	superseded := f.target.Number < f.Config.Status.LatestVersion
	if superseded || f.Crowded || f.paused() || f.target.Ignored() || len(helpersInTheWay(f.Input, f.target)) > 0 {
		return wait
	}
	d.state = revision.State{
		Stage: f.stages[0].at().name, First: f.Revisions.Serving() == nil, StartedAt: f.Now, ProgressAt: f.Now, Best: marksOf(f, d.fleet),
		Course: f.course,
	}
	if f.course.Steps {
		d.state.Restarts, _ = restartsOf(f)
	}
	if runsHookPods || f.course.Steps {
		d.state.HookSidecars, _ = extension.ParseHookSidecars(f.hookSidecars) // It is unset, or the API has checked it.
	}
	if _, hasState := f.target.Annotations[revision.StateAnnotation]; hasState && (unreadable != nil || !earlier.EndedAt.IsZero()) {
		d.event(corev1.EventTypeNormal, "RolloutRetried", "Started the rollout of %s again", d.target.Name)
	}
	d.target.Uncancel()
	d.target.ForgetDeployer()
	d.target.ForgetCrashLog()
	d.log("--> Rolling out %s with %s", d.target.Name, pods(f.replicas))
	if f.course.Immediate {
		d.log("--> This is an immediate undo, without steps, gates, checks or hooks")
	} else if f.stepsSkipped != "" {
		d.log("--> Skipping the steps: %s", f.stepsSkipped)
	}
	if f.usesDeployerPod() {
		d.target.SetPhase(revision.Pending)
		return wait
	}
	if d.target.SetPhase(revision.Running); !refused {
		mergeFirstStep(f, d)
	}
	return wait
}

// mergeFirstStep saves an update by taking the first step along with the start, if that step resizes no other
// revision: only an update of the target conflicts with a cancellation that the cache does not show yet.
func mergeFirstStep(f *facts, d *draft) {
	ahead := *d
	ahead.target, ahead.state.Log = d.target.Copy(), slices.Clone(d.state.Log)
	if rollOut(f, &ahead) == wait && len(resizedRevisions(f.others, ahead.fleet.from)) == 0 {
		*d = ahead
	}
}
