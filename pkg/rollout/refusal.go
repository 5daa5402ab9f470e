package rollout

import "reflect"

// handleRefusal applies timeoutSeconds while the API server refuses a pod or a resize, which the executor has noted in
// the state. The request is made again in every pass until then.
func handleRefusal(o *observed, d *draft) outcome {
	switch hook := d.state.Hook; {
	case o.stored.Refusal == "":
		return proceed
	case !reflect.DeepEqual(d.state, o.stored):
		return wait // Store this pass's changes first, since they would be lost with a refused update.
	case clocksStopped(o, d.state) || d.state.Step.Reached() || hook != nil && (hook.Tags || hook.PodUID != ""):
		return proceed
	}
	return enforceTimeout(o, d)
}
