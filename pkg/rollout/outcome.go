package rollout

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

func (r *run) complete() {
	r.state.EndedAt, r.state.Failure = r.in.Now, ""
	r.target.MarkComplete(r.replicas)
	r.event(corev1.EventTypeNormal, "RolloutCompleted", "Rolled out %s", r.target.Name)
}

// fail records why the rollout cannot succeed. A deployer then exits, and the phase follows its pod.
func (r *run) fail(cause string) {
	if r.state.Failure == "" {
		r.state.Failure = revision.OneLine(cause)
		r.log("--> Failed: %s", cause)
	}
	if r.driver == nil {
		r.state.EndedAt = r.in.Now
		r.target.SetPhase(revision.Failed)
		r.target.SetReason(r.state.Failure)
		r.event(corev1.EventTypeWarning, "RolloutFailed", "The rollout of %s failed: %s", r.target.Name, r.state.Failure)
	}
}
