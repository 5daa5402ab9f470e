package rollout

import "github.com/dc-apiserver/dc-apiserver/pkg/revision"

// handBackStage waits until the user's Service and route are as they were, once no old pod is left for them to select.
type handBackStage struct{ position }

func newHandBackStage() stage { return handBackStage{position{name: "hand-back", part: afterShift}} }

func (handBackStage) advance(f *facts, d *draft) outcome {
	switch asked := d.state.Traffic; {
	case !asked.Steers():
		enterNextStage(f, d)
		return proceed
	case !asked.HandBack:
		asked.HandBack = true
		d.log("--> Handing back the Service %s", f.plan.Service)
		return wait
	}
	return waitUntilTimeout(f, d)
}

func (handBackStage) obstacle(_ Input, _ *revision.Revision, state revision.State) string {
	return trafficObstacle(state.Traffic)
}
