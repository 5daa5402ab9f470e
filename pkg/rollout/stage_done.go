package rollout

const stageDone = "done"

// doneStage follows all others.
type doneStage struct{ stageInfo }

// closingStages end every strategy's list. Pods may have failed, or replicas changed, while the post hook ran.
func closingStages() []stage {
	return []stage{moveStage{stageInfo: stageInfo{name: "confirm", part: afterShift}}, doneStage{stageInfo{name: stageDone, part: afterShift}}}
}

func (doneStage) advance(*observed, *draft) outcome { return completed }
