package rollout

import "reflect"

// handleRefusal applies timeoutSeconds while the API server refuses a pod or a resize, which the executor has noted in
// the state. The request is made again in every pass until then.
func handleRefusal(f *facts, d *draft) outcome {
	switch hook := d.state.Hook; {
	case f.stored.Refusal == "":
		return proceed
	case !reflect.DeepEqual(d.state, f.stored):
		return wait // Store this pass's changes first, since they would be lost with a refused update.
	case clocksStopped(f, d.state) || d.state.Step.Reached() || hook != nil && (hook.Tags || hook.PodUID != ""):
		return proceed
	}
	return enforceTimeout(f, d)
}
