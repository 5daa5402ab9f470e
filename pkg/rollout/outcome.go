package rollout

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// outcome is what a rule or a stage has decided about the rest of the pass.
type outcome struct {
	kind outcomeKind
	// cause says why the rollout has failed.
	cause string
}

type outcomeKind int

const (
	proceeding outcomeKind = iota
	waiting
	stoppedAtUntil
	completing
	failing
)

var (
	// proceed goes on to the next rule or stage. Every other outcome ends the pass.
	proceed = outcome{kind: proceeding}
	// wait leaves the rest to a pass after the next event or requeue.
	wait = outcome{kind: waiting}
	// reachedUntil says that a deployer has come as far as its --until.
	reachedUntil = outcome{kind: stoppedAtUntil}
	completed    = outcome{kind: completing}
)

func failed(format string, args ...any) outcome {
	return outcome{kind: failing, cause: fmt.Sprintf(format, args...)}
}

// rule is one decision of a pass.
type rule func(*observed, *draft) outcome

// applyRules applies rules in order until one ends the pass.
func applyRules(o *observed, d *draft, rules ...rule) outcome {
	for _, apply := range rules {
		if decided := apply(o, d); decided != proceed {
			return decided
		}
	}
	return proceed
}

// recordOutcome ends the rollout if the pass has completed or failed it. A deployer sets no phase:
// it exits, and MirrorDeployer takes the phase from its pod.
func recordOutcome(o *observed, d *draft, decided outcome) {
	if decided.kind == failing && d.state.Failure == "" {
		d.state.Failure = revision.OneLine(decided.cause)
		d.log("--> Failed: %s", decided.cause)
	}
	switch {
	case o.deployer != nil:
	case decided.kind == failing:
		d.state.EndedAt = o.Now
		d.target.SetPhase(revision.Failed)
		d.target.SetReason(d.state.Failure)
		d.event(corev1.EventTypeWarning, "RolloutFailed", "The rollout of %s failed: %s", d.target.Name, d.state.Failure)
	case decided.kind == completing:
		d.state.EndedAt, d.state.Failure = o.Now, ""
		d.target.MarkComplete(o.replicas)
		d.event(corev1.EventTypeNormal, "RolloutCompleted", "Rolled out %s", d.target.Name)
	}
}
