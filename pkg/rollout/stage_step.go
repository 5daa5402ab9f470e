package rollout

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
)

// stepStage is a step of the release plan. advance gives the step its pods and its traffic, in the controller or in a
// deployer pod. judge then runs its checks and ends it, always in the controller.
type stepStage struct {
	stageInfo
	release.Step
	number int
	plan   *release.Plan
}

func stepStages(plan *release.Plan) (stages []stage) {
	for i, step := range plan.Steps {
		stages = append(stages, stepStage{stageInfo{name: steps.StageName(i + 1), part: shifting, usesTraffic: true}, step, i + 1, plan})
	}
	return stages
}

// finalChecksStage is a step with all pods, which follows the shift under any strategy.
func finalChecksStage(plan *release.Plan) stage {
	step, _ := plan.StepAt(len(plan.Steps) + 1)
	return stepStage{stageInfo{name: steps.StageFinalChecks, part: afterShift, usesTraffic: true}, step, len(plan.Steps) + 1, plan}
}

func (s stepStage) String() string { return s.plan.StepName(s.number) }

func (s stepStage) advance(o *observed, d *draft) outcome {
	switch {
	case d.state.Step == nil && steps.Skipped(d.state.Approvals, s.number):
		enterNextStage(o, d)
		return proceed
	case d.state.Step == nil:
		d.state.Step, d.state.Carried = &revision.Step{Number: s.number, Verdicts: d.state.Carried}, nil
		d.log("--> Starting %s: %s", s, steps.Describe(s.Step, o.replicas))
	case d.state.Step.Reached():
		d.requeueAfter(drainEnd(o.plan, d.state.Traffic).Sub(o.Now))
		d.resizeTo(o, s.standingFleet(o, d.fleet))
		return wait
	case d.state.Step.Failure != "":
		return wait
	}
	if d.state.Traffic == nil && s.plan.Service != "" {
		d.state.Traffic = &revision.Traffic{}
	}
	if decided := applyRules(o, d, s.startPods, s.awaitOwnService, s.steer); decided != proceed {
		return decided
	}
	if d.state.Step.ReachedAt = o.Now; s.number == 1 && s.part == shifting && !o.entry.Since.IsZero() {
		d.state.Step.ReachedAt = o.entry.Since // A first step without pods has had its time before the start.
	}
	d.recordProgress()
	d.event(corev1.EventTypeNormal, "RolloutStepReached", "%s has reached %s: %s", d.target.Name, s, steps.Describe(s.Step, o.replicas))
	return wait
}

func (s stepStage) startPods(o *observed, d *draft) outcome {
	move := moveTowards
	if s.Traffic != nil {
		move = growBesideServing
	}
	return moveUntil(o, d, move, s.Pods.Of(o.replicas))
}

// moveUntil moves towards the goal, but stops at a script's --until.
func moveUntil(o *observed, d *draft, move func(*observed, *draft, int) outcome, goal int) outcome {
	limit := untilPods(o, shifting)
	decided := move(o, d, min(goal, limit))
	if decided == proceed && limit < goal {
		return reachedUntil
	}
	return decided
}

func (s stepStage) awaitOwnService(o *observed, d *draft) outcome {
	if d.state.Traffic != nil && d.state.Traffic.Host == "" && s.Pods.Of(o.replicas) > 0 {
		return waitUntilTimeout(o, d)
	}
	return proceed
}

func (s stepStage) steer(o *observed, d *draft) outcome {
	if s.Traffic == nil {
		return proceed
	}
	return askForTraffic(o, d, *s.Traffic)
}

func (s stepStage) rescale(o *observed, d *draft, before int) {
	if d.state.Step.Reached() && o.replicas > 0 {
		d.resizeTo(o, s.standingFleet(o, d.fleet))
	} else {
		rescale(o, d, s.stageInfo, before, s.Pods.Of(o.replicas))
	}
}

// standingFleet returns the sizes for a step that has been reached. Without traffic they are those of a gate: see keepCanary.
func (s stepStage) standingFleet(o *observed, current fleet) fleet {
	if s.Traffic != nil {
		return besideServing(o, current, s.Pods.Of(o.replicas))
	}
	if s.part == afterShift {
		current.to.specReplicas = o.replicas // No old pod comes back, since Recreate allows none.
		return current
	}
	canary := s.Pods.Of(o.replicas)
	next := sizeCanary(o, current, canary)
	return fillWithServing(o, next, o.replicas-min(next.to.available, canary))
}

func (s stepStage) waitsFor(in Input, target *revision.Revision, state revision.State) string {
	progress := state.Step
	if !progress.Reached() {
		return diagnose.Explained("it is on its way to "+s.String(), cmp.Or(in.Diagnosis().WhyUnavailable(target), trafficWaitsFor(state.Traffic)))
	}
	var waits []string
	if end := progress.ReachedAt.Add(s.For); end.After(in.Now) {
		waits = append(waits, "it stays until "+end.UTC().Format(time.RFC3339))
	}
	if progress.AwaitsApproval {
		waits = append(waits, fmt.Sprintf("it waits for 'kubectl dc approve %s'", target.ConfigName))
	}
	if lack := s.lackOfPods(in, target); lack != "" {
		waits = append(waits, lack)
	}
	for _, verdict := range progress.Verdicts {
		if verdict.Outcome != revision.CheckPassed && verdict.Outcome != "" {
			waits = append(waits, steps.DescribeVerdict(verdict))
		}
	}
	if problem := trafficWaitsFor(state.Traffic); problem != "" {
		waits = append(waits, problem)
	}
	return diagnose.Explained("it is at "+s.String(), strings.Join(waits, "; "))
}

func (s stepStage) lackOfPods(in Input, target *revision.Revision) string {
	counts, _ := countReplicas(in, target)
	if wanted := s.Pods.Of(int(in.Config.Spec.Replicas)); counts.to.available < wanted {
		return cmp.Or(in.Diagnosis().WhyUnavailable(target), fmt.Sprintf("%d of %s available", counts.to.available, pods(wanted)))
	}
	return ""
}
