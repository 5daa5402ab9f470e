package status

import (
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// HookPhase is how far one of a rollout's hooks has come.
type HookPhase string

// An ignored hook has failed, and the rollout has gone on.
const (
	HookWaiting HookPhase = "waiting"
	HookRunning HookPhase = "running"
	HookDone    HookPhase = "done"
	HookFailed  HookPhase = "failed"
	HookIgnored HookPhase = "ignored"
)

// HookStatus is a hook by the name of its stage, such as pre.
type HookStatus struct {
	Name  string
	Phase HookPhase
}

// Hooks lists the hooks of a rollout that has started, in their order.
func Hooks(r *revision.Revision) []HookStatus {
	state, _ := r.State()
	var hooks []HookStatus
	phase := HookDone
	stages, hookNames := rollout.StageNames(r)
	for _, name := range stages {
		own := phase
		if name == state.Stage {
			own, phase = HookWaiting, HookWaiting
			if state.Hook != nil && r.Phase().Active() {
				own = HookRunning
			} else if state.Hook != nil {
				own = HookFailed
			}
		}
		if slices.Contains(state.IgnoredHooks, name) {
			own = HookIgnored
		}
		if slices.Contains(hookNames, name) {
			hooks = append(hooks, HookStatus{name, own})
		}
	}
	return hooks
}
