package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// startStage starts the rollout of a New revision. It discards the state of an earlier attempt.
type startStage struct{ stageInfo }

func (startStage) advance(o *observed, d *draft) outcome {
	runsHookPods := slices.ContainsFunc(o.stages, func(s stage) bool { return s.info().runsHookPod })
	for _, pod := range o.Helpers {
		if runsHookPods && mayStillRun(pod, o.Now) && o.ownerOfHelper(pod) != nil && !o.target.Ignored() {
			return failed("%s%s", mayStillRunMessage(pod.Name), askToRetry)
		}
	}
	// After a refusal the start is an update of its own, since timeoutSeconds counts only from then.
	earlier, unreadable := o.target.State()
	refused := earlier.Refusal != "" && !o.paused()
	if awaitsDeployerOutcome(o.others) || !refused && followScale(o, d) != proceed {
		return wait
	}
	// The next revision may already be Running, although the cache does not show it yet.
	superseded := o.target.Number < o.Config.Status.LatestVersion
	if superseded || o.LacksStartSlot || o.paused() || o.target.Ignored() || len(helpersInTheWay(o.Input, o.target)) > 0 {
		return wait
	}
	// The gated pods of an earlier attempt must not become Ready, so they go before the gate does.
	if o.target.Gated() && (o.target.Size() > 0 || o.target.Status.Replicas > 0 || unobserved(o.target)) {
		d.fleet.to.specReplicas = 0
		return wait
	}
	d.target.SetGated(false)

	d.state = revision.State{
		Start:    revision.Start{StartedAt: o.Now, First: o.Revisions.Serving() == nil, Options: o.options},
		Position: revision.Position{Stage: o.stages[0].info().name},
		Clocks:   revision.Clocks{ProgressAt: o.Now, Best: marksOf(o, d.fleet)},
	}
	if o.options.Steps || o.options.FinalChecks {
		if d.state.Restarts, _ = restartsOf(o); o.plan.Route != "" && o.plan.SteersTraffic() {
			d.state.Traffic = &revision.Traffic{RouteCheck: revision.RouteCheckAsked}
		}
	}
	if runsHookPods || o.options.Steps || o.options.FinalChecks {
		d.state.HookSidecars, _ = extension.ParseHookSidecars(o.hookSidecars) // It is unset, or the API has checked it.
	}
	if _, hasState := o.target.Annotations[revision.StateAnnotation]; hasState && (unreadable != nil || !earlier.EndedAt.IsZero()) {
		d.event(corev1.EventTypeNormal, "RolloutRetried", "Started the rollout of %s again", d.target.Name)
	}
	d.target.Uncancel()
	d.target.ForgetDeployer()
	d.target.ForgetCrashLog()
	d.log("--> Rolling out %s with %s", d.target.Name, pods(o.replicas))
	if o.options.Immediate {
		d.log("--> This is an immediate undo, without steps, gates, checks or hooks")
	} else if o.stepsSkipped != "" {
		d.log("--> Skipping the steps: %s", o.stepsSkipped)
	}
	if takeApprovals(o, d); o.usesDeployerPod() {
		d.target.SetPhase(revision.Pending)
		return wait
	}
	if d.target.SetPhase(revision.Running); !refused {
		mergeFirstResize(o, d)
	}
	return wait
}

// mergeFirstResize makes the first resize along with the start, which saves one in eight writes of a small rollout in hack/bench.
// It does so only if no other revision is resized: their updates would succeed even if the target has just been cancelled.
func mergeFirstResize(o *observed, d *draft) {
	ahead := *d
	ahead.target, ahead.state.Log = d.target.Copy(), slices.Clone(d.state.Log)
	if rollOut(o, &ahead) == wait && len(resizedRevisions(o.others, ahead.fleet.from)) == 0 {
		*d = ahead
	}
}
