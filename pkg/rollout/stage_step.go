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
)

// stepStage is a step of the release plan. advance belongs to whoever sizes the revisions, and brings the step its pods
// and its traffic. What follows is judgeStep's, and so always the controller's.
type stepStage struct {
	position
	release.Step
	number int
	plan   *release.Plan
}

func stepStages(plan *release.Plan) (stages []stage) {
	for i, step := range plan.Steps {
		stages = append(stages, stepStage{position{name: steps.StageName(i + 1), part: shifting}, step, i + 1, plan})
	}
	return stages
}

func (s stepStage) String() string { return fmt.Sprintf("step %d of %d", s.number, len(s.plan.Steps)) }

func (s stepStage) advance(f *facts, d *draft) outcome {
	switch {
	case d.state.Step == nil && steps.Skipped(d.state, s.number):
		enterNextStage(f, d)
		return proceed
	case d.state.Step == nil:
		d.state.Step = &revision.Step{Number: s.number}
		d.log("--> Starting %s: %s", s, steps.Describe(s.Step, f.replicas))
	case d.state.Step.Reached():
		d.requeueAfter(drainEnd(f.plan, d.state.Traffic).Sub(f.Now))
		d.resizeTo(f, s.standingFleet(f, d.fleet))
		return wait
	case d.state.Step.Failure != "":
		return wait
	}
	if d.state.Traffic == nil && s.plan.Service != "" {
		d.state.Traffic = &revision.Traffic{}
	}
	if decided := applyRules(f, d, s.startPods, s.awaitOwnService, s.steer); decided != proceed {
		return decided
	}
	d.state.Step.ReachedAt = f.Now
	d.recordProgress()
	d.event(corev1.EventTypeNormal, "RolloutStepReached", "%s has reached %s: %s", d.target.Name, s, steps.Describe(s.Step, f.replicas))
	return wait
}

func (s stepStage) startPods(f *facts, d *draft) outcome {
	move := moveTowards
	if s.Traffic != nil {
		move = growBesideServing
	}
	return moveUntil(f, d, move, s.Pods.Of(f.replicas))
}

// moveUntil stops short of the goal at a script's --until.
func moveUntil(f *facts, d *draft, move func(*facts, *draft, int) outcome, goal int) outcome {
	limit := untilPods(f, shifting)
	decided := move(f, d, min(goal, limit))
	if decided == proceed && limit < goal {
		return reachedUntil
	}
	return decided
}

func (s stepStage) awaitOwnService(f *facts, d *draft) outcome {
	if d.state.Traffic != nil && d.state.Traffic.Host == "" && s.Pods.Of(f.replicas) > 0 {
		return waitUntilTimeout(f, d)
	}
	return proceed
}

func (s stepStage) steer(f *facts, d *draft) outcome {
	if s.Traffic == nil {
		return proceed
	}
	return askForTraffic(f, d, *s.Traffic)
}

// standingFleet is the sizes while the step waits. Without traffic they are those of a gate: see holdCanary.
func (s stepStage) standingFleet(f *facts, current fleet) fleet {
	if s.Traffic != nil {
		return besideServing(f, current, s.Pods.Of(f.replicas))
	}
	canary := s.Pods.Of(f.replicas)
	next := sizeCanary(f, current, canary)
	return fillWithServing(f, next, f.replicas-min(next.to.available, canary))
}

func (s stepStage) obstacle(in Input, target *revision.Revision, state revision.State) string {
	progress := state.Step
	if !progress.Reached() {
		return explained("it is on its way to "+s.String(), cmp.Or(Trouble(in, target), trafficObstacle(state.Traffic)))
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
		if verdict.Outcome != revision.CheckPassed {
			waits = append(waits, steps.DescribeVerdict(verdict))
		}
	}
	if problem := trafficObstacle(state.Traffic); problem != "" {
		waits = append(waits, problem)
	}
	return explained("it is at "+s.String(), strings.Join(waits, "; "))
}

func (s stepStage) lackOfPods(in Input, target *revision.Revision) string {
	counts, _ := countReplicas(in, target)
	if wanted := s.Pods.Of(int(in.Config.Spec.Replicas)); counts.to.available < wanted {
		return cmp.Or(Trouble(in, target), fmt.Sprintf("%d of %s available", counts.to.available, pods(wanted)))
	}
	return ""
}

func explained(statement, cause string) string {
	if cause == "" {
		return statement
	}
	return statement + ": " + cause
}
