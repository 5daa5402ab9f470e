package rollout

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// deployerSlack lets a deployer that works report a timeout itself, with the better cause.
const deployerSlack = 15 * time.Second

// enforceDeployerTimeout fails a rollout whose deployer runs but stores nothing, as when it cannot reach the API server.
// A script may be silent for as long as it likes.
func enforceDeployerTimeout(f *facts, d *draft, pod *corev1.Pod) outcome {
	if f.usesScript() || clocksStopped(f, d.state) || d.state.Gate != nil || waitsByPlan(d.state) || pod.DeletionTimestamp != nil {
		return wait
	}
	since, span, work := d.state.ProgressAt, f.timeout(), deployerWork{due: true}
	if running := containerStatus(pod, revision.DeployerContainer).State.Running; running != nil {
		since = latest(since, running.StartedAt.Time)
	}
	if d.state.Driven {
		work, span = workOfDeployer(f, d.state), span+span/20+deployerSlack
	}
	switch left := f.timeLeft(latest(since, work.since), span); {
	case !work.due:
	case left > 0:
		d.requeueAfter(left)
	case work.undated:
		// The deployer may be about to act. Replacing it is safe, and the next one has a timeout that is known.
		d.add(DeletePod{Pod: pod})
	default:
		return cmp.Or(failOrHold(d, "no progress for %s: pod %s runs but does not update %s; its log may say why, such as a network policy or missing rights of the service account %s",
			f.timeout(), pod.Name, f.target.Name, DeployerAccount), wait)
	}
	return wait
}

// deployerWork says whether the deployer has something to do, and since when.
type deployerWork struct {
	due   bool
	since time.Time
	// undated says that nothing tells since when.
	undated bool
}

func workOfDeployer(f *facts, state revision.State) deployerWork {
	hook := state.Hook
	switch {
	case hook == nil:
		return deployerWork{due: true, since: latest(state.GrewAt.Add(f.strategy.updatePeriod()), drainEnd(f.plan, state.Traffic))}
	case hook.Tags:
		return deployerWork{due: hook.Tagged != nil, undated: true}
	case hook.PodUID == "":
		return deployerWork{due: true, since: hook.NotBefore}
	}
	pod := f.helper(f.target, hook.Pod)
	switch {
	case pod == nil:
		return deployerWork{due: true, undated: true}
	case pod.DeletionTimestamp != nil:
		return deployerWork{due: true, since: pod.DeletionTimestamp.Add(nodeSlack)}
	case !revision.PodEnded(pod):
		return deployerWork{due: hasHoldGate(pod)}
	}
	if ended := containerStatus(pod, revision.HookContainer).State.Terminated; ended != nil {
		return deployerWork{due: true, since: ended.FinishedAt.Time}
	}
	return deployerWork{due: true, undated: true}
}
