package rollout

import (
	"errors"
	"fmt"
	"math"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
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
	if err := driver.mayDrive(in, target); err != nil {
		return Result{}, Verdict{Over: true, Err: err}
	}
	r, err := resume(in, target)
	if err != nil {
		return Result{}, Verdict{Over: true, Err: err}
	}
	if known := r.state.DeployerUID; known != "" && known != driver.PodUID {
		return Result{}, Verdict{} // The loss of its predecessor has yet to be recorded.
	}
	r.driver = &driver
	r.target.SetPhase(revision.Running)
	if !r.state.Driven {
		// This is a write of its own, so that the controller has stopped standing in before any pod moves.
		r.state.Driven, r.state.DeployerUID, r.state.Refusal = true, driver.PodUID, ""
	} else if r.state.Failure == "" {
		r.drive()
	}
	verdict := Verdict{Over: r.stopped || r.state.Stage == stageDone, Stopped: r.stopped}
	if r.state.Failure != "" {
		verdict = Verdict{Over: true, Err: errors.New(r.state.Failure)}
	}
	return r.commit(), verdict
}

func (d Driver) mayDrive(in Input, target *revision.Revision) error {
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

// Until is the point at which a deployer stops early. The zero value means the end.
type Until struct {
	text string
	// stop is the first part that is not entered.
	stop  part
	share *extension.Gate
}

// ParseUntil reads start, pre, mid or a percentage of the pods.
func ParseUntil(text string) (Until, error) {
	switch text {
	case "":
		return Until{}, nil
	case "start":
		return Until{text: text, stop: beforeShift}, nil
	case "pre", "0%":
		return Until{text: text, stop: betweenVersions}, nil
	case "mid":
		return Until{text: text, stop: shifting}, nil
	}
	gates, err := extension.ParseGates(text)
	if err != nil || len(gates) != 1 || !gates[0].Percent {
		return Until{}, fmt.Errorf("must be start, pre, mid or a percentage from 0%% to 100%%, not %q", text)
	}
	return Until{text: text, stop: afterShift, share: &gates[0]}, nil
}

func (u Until) String() string { return u.text }

func (u Until) liesBefore(at part) bool { return u.text != "" && at >= u.stop }

// untilPods is the number of new pods at which the driver stops, or one beyond all reach.
func (r *run) untilPods(stage stage) int {
	if r.driver == nil || r.driver.Until.share == nil || stage.part != shifting {
		return math.MaxInt
	}
	return r.driver.Until.share.Pods(r.replicas)
}
