package rollout

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Driver is a deployer pod at work on one revision.
type Driver struct {
	Revision string
	PodUID   types.UID
	Until    Until
}

// Verdict is whether a deployer's work is over, once the steps that come with it are taken.
type Verdict struct {
	// Over says to exit: with an error if Err is set, and else with success.
	Over bool
	Err  error
	// Stopped says that the success is only as far as Until.
	Stopped bool
}

// Drive is a deployer pod's view: it takes the same steps as Plan, for its own revision only.
func Drive(in Input, driver Driver) (Result, Verdict) {
	target := in.Revisions.NewestWhere(func(r *revision.Revision) bool { return r.Name == driver.Revision })
	if err := driver.checkMayDrive(in, target); err != nil {
		return Result{}, Verdict{Over: true, Err: err}
	}
	f, err := loadRollout(in, target)
	if err != nil {
		return Result{}, Verdict{Over: true, Err: err}
	}
	if known := f.stored.DeployerUID; known != "" && known != driver.PodUID {
		return Result{}, Verdict{} // MirrorDeployer has yet to record the loss of the previous pod.
	}
	f.driver = &driver
	result, decided := runPass(f, claimAndRollOut)
	if decided.kind == failing {
		return result, Verdict{Over: true, Err: errors.New(revision.OneLine(decided.cause))}
	}
	return result, Verdict{Over: decided == reachedUntil || decided == completed || f.stored.Stage == stageDone, Stopped: decided == reachedUntil}
}

func claimAndRollOut(f *facts, d *draft) outcome {
	d.target.SetPhase(revision.Running)
	claimed := d.state.Driven
	if !claimed {
		d.state.Driven, d.state.DeployerUID, d.state.Refusal = true, f.driver.PodUID, ""
	}
	switch {
	case d.state.Failure != "":
		return failed("%s", d.state.Failure)
	case !claimed:
		return wait // The claim is an update of its own, so that the controller has stopped resizing before any pod moves.
	}
	return rollOut(f, d)
}

func (d Driver) checkMayDrive(in Input, target *revision.Revision) error {
	if target == nil {
		return fmt.Errorf("%s is not a revision of %s", d.Revision, in.Config.Name)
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
	case target.Phase() == revision.New || target.Ignored() || pod == nil || pod.UID != d.PodUID || pod.DeletionTimestamp != nil:
		return fmt.Errorf("only the pod %s that the server started may roll out %s", target.DeployerPodName(), target.Name)
	}
	return nil
}
