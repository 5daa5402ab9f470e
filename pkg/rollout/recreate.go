package rollout

// recreateMove stops all old pods, and asks for goal new ones only when the last old one is gone.
func recreateMove(f fleet, replicas, goal int) fleet {
	gone := f.drained()
	f = f.clone()
	f.shrinkOld(f.old().asked)
	f.to.shrink(f.to.asked - replicas)
	if gone {
		f.to.asked = max(f.to.asked, goal)
	}
	return f
}

// drained reports whether no old pod runs, and none is about to be created.
func (f fleet) drained() bool {
	old := f.old()
	return old.asked == 0 && old.counted == 0 && f.lingering == 0
}
