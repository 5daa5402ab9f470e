package rollout

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
)

// deployerSlack gives a working deployer time to report a timeout itself, because it knows the cause better.
const deployerSlack = 15 * time.Second

// enforceDeployerTimeout fails a rollout whose deployer runs but stores nothing, as when it cannot reach the API server.
// It does not apply to the user's own script.
func enforceDeployerTimeout(o *observed, d *draft, pod *corev1.Pod) outcome {
	if o.usesScript() || clocksStopped(o, d.state) || d.state.Gate != nil || waitsByPlan(d.state) || pod.DeletionTimestamp != nil {
		return wait
	}
	since, span, work := d.state.ProgressAt, o.timeout(), deployerWork{due: true}
	if running := diagnose.ContainerStatus(pod, revision.DeployerContainer).State.Running; running != nil {
		since = latest(since, running.StartedAt.Time)
	}
	if d.state.DeployerResizes {
		work, span = workOfDeployer(o, d.state), span+span/20+deployerSlack
	}
	switch left := o.timeLeft(latest(since, work.since), span); {
	case !work.due:
	case left > 0:
		d.requeueAfter(left)
	case work.undated:
		// The deployer may be about to act, so do not fail. Replace it: the new pod's start time dates the timeout.
		d.add(DeletePod{Pod: pod})
	default:
		return cmp.Or(failOrHold(d, "no progress for %s: pod %s runs but does not update %s; its log may say why, such as a network policy or missing rights of the service account %s",
			o.timeout(), pod.Name, o.target.Name, revision.DeployerAccount), wait)
	}
	return wait
}

// deployerWork says whether the deployer has something to do, and since when.
type deployerWork struct {
	due   bool
	since time.Time
	// undated says that the time is unknown.
	undated bool
}

func workOfDeployer(o *observed, state revision.State) deployerWork {
	hook := state.Hook
	switch {
	case hook == nil:
		return deployerWork{due: true, since: latest(state.GrewAt.Add(o.strategy.updatePeriod()), drainEnd(o.plan, state.Traffic))}
	case hook.Tags:
		return deployerWork{due: hook.Tagged != nil, undated: true}
	case hook.PodUID == "":
		return deployerWork{due: true, since: hook.NotBefore}
	}
	pod := o.helper(o.target, hook.Pod)
	switch {
	case pod == nil:
		return deployerWork{due: true, undated: true}
	case pod.DeletionTimestamp != nil:
		return deployerWork{due: true, since: pod.DeletionTimestamp.Add(nodeSlack)}
	case !revision.PodEnded(pod):
		return deployerWork{due: podspec.HasGate(pod)}
	}
	if ended := diagnose.ContainerStatus(pod, revision.HookContainer).State.Terminated; ended != nil {
		return deployerWork{due: true, since: ended.FinishedAt.Time}
	}
	return deployerWork{due: true, undated: true}
}
