package rollout

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// DeployerCall is one call of openshift-deploy, in a deployer pod.
type DeployerCall struct {
	Revision string
	PodUID   types.UID
	Until    Until
}

// Exit says whether and how openshift-deploy exits, once the accompanying actions are done.
type Exit struct {
	// Now says to exit: with Err if that is set, and else with success.
	Now bool
	Err error
	// AtUntil says that the rollout has stopped early, at --until.
	AtUntil bool
}

// PlanInDeployer is Plan for a deployer pod. It plans only the rollout of the pod's own revision.
func PlanInDeployer(in Input, call DeployerCall) (Result, Exit) {
	if in.Forged() {
		return Result{}, Exit{} // Either the controller puts it right, or this pod has yet to see an approval.
	}
	target := in.Revisions.NewestWhere(func(r *revision.Revision) bool { return r.Name == call.Revision })
	if err := call.checkMayRollOut(in, target); err != nil {
		return Result{}, Exit{Now: true, Err: err}
	}
	o, err := loadRollout(in, target)
	if err != nil {
		return Result{}, Exit{Now: true, Err: err}
	}
	if known := o.stored.DeployerUID; known != "" && known != call.PodUID {
		return Result{}, Exit{} // MirrorDeployer has yet to record the loss of the previous pod.
	}
	o.deployer = &call
	result, decided := runPass(o, claimAndRollOut)
	if decided.kind == failing {
		return result, Exit{Now: true, Err: errors.New(revision.OneLine(decided.cause))}
	}
	return result, Exit{Now: decided == reachedUntil || decided == completed || o.stored.Stage == stageDone, AtUntil: decided == reachedUntil}
}

func claimAndRollOut(o *observed, d *draft) outcome {
	d.target.SetPhase(revision.Running)
	claimed := d.state.DeployerResizes
	if !claimed {
		d.state.DeployerResizes, d.state.DeployerUID, d.state.Refusal = true, o.deployer.PodUID, ""
	}
	switch {
	case d.state.Failure != "":
		return failed("%s", d.state.Failure)
	case !claimed:
		return wait // The claim is an update of its own, so that the controller has stopped resizing before any pod moves.
	}
	return rollOut(o, d)
}

func (c DeployerCall) checkMayRollOut(in Input, target *revision.Revision) error {
	if target == nil {
		return fmt.Errorf("%s is not a revision of %s", c.Revision, in.Config.Name)
	}
	serving, pod := in.Revisions.Serving(), in.helper(target, target.DeployerPodName())
	switch {
	case serving != nil && serving.Number > target.Number:
		return fmt.Errorf("%s is older than %s, which serves", target.Name, serving.Name)
	case !target.Phase().Active():
		return fmt.Errorf("%s is already finished: its phase is %s", target.Name, target.Phase())
	case target.Cancelled():
		return fmt.Errorf("%s was cancelled", target.Name)
	case target != in.Revisions.Newest():
		return fmt.Errorf("%s is superseded by %s", target.Name, in.Revisions.Newest().Name)
	case target.Phase() == revision.New || target.Ignored() || pod == nil || pod.UID != c.PodUID || pod.DeletionTimestamp != nil:
		return fmt.Errorf("only the pod %s that the server started may roll out %s", target.DeployerPodName(), target.Name)
	}
	return nil
}
