package rollout

import (
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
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
	config, configErr := r.Config()
	state, stateErr := r.State()
	if configErr != nil || stateErr != nil || r.Phase() == revision.New || state.Stage == "" {
		return nil
	}
	var hooks []HookStatus
	phase := HookDone
	for _, s := range stagesOf(strategyOf(config), state.First) {
		own := phase
		if s.name == state.Stage {
			own, phase = HookWaiting, HookWaiting
			if state.Hook != nil && r.Phase().Active() {
				own = HookRunning
			} else if state.Hook != nil {
				own = HookFailed
			}
		}
		if slices.Contains(state.IgnoredHooks, s.name) {
			own = HookIgnored
		}
		if s.hook != nil {
			hooks = append(hooks, HookStatus{s.name, own})
		}
	}
	return hooks
}
