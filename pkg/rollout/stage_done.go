package rollout

const stageDone = "done"

// doneStage follows all others.
type doneStage struct{ position }

// closingStages end every strategy's list. Pods may have failed, or replicas changed, while the post hook ran.
func closingStages() []stage {
	return []stage{moveStage{position: position{name: "confirm", part: afterShift}}, doneStage{position{name: stageDone, part: afterShift}}}
}

func (doneStage) advance(*facts, *draft) outcome { return completed }
