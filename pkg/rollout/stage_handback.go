package rollout

import "github.com/dc-apiserver/dc-apiserver/pkg/revision"

// handBackStage waits until the user's Service and route are restored. It comes after the last old pod is gone.
type handBackStage struct{ stageInfo }

func newHandBackStage() stage {
	return handBackStage{stageInfo{name: "hand-back", part: afterShift, usesTraffic: true}}
}

func (handBackStage) advance(o *observed, d *draft) outcome {
	switch asked := d.state.Traffic; {
	case !asked.Steers():
		enterNextStage(o, d)
		return proceed
	case !asked.HandBack:
		asked.HandBack = true
		d.log("--> Handing back the Service %s", o.plan.Service)
		return wait
	}
	return waitUntilTimeout(o, d)
}

func (handBackStage) waitsFor(_ Input, _ *revision.Revision, state revision.State) string {
	return trafficWaitsFor(state.Traffic)
}
