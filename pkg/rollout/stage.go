package rollout

import appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"

// part orders the stages of both strategies.
type part int

const (
	beforeShift part = iota
	// betweenVersions is where Recreate has no pods.
	betweenVersions
	shifting
	afterShift
)

// The names of stages are stored on revisions, so they never change.
const (
	stageDrain   = "drain"
	stageProve   = "prove"
	stageShift   = "shift"
	stageConfirm = "confirm"
	stageDone    = "done"
)

// stage is a hook, or a move of pods.
type stage struct {
	name string
	part part
	hook *appsv1.LifecycleHook
	// point is the hook's pre, mid or post.
	point string
}

// stagesOf lists a rollout's stages in order. first says that no revision has completed before.
func stagesOf(strategy *appsv1.DeploymentStrategy, first bool) []stage {
	var stages []stage
	move := func(name string, at part) { stages = append(stages, stage{name: name, part: at}) }
	hook := func(name, point string, at part, action *appsv1.LifecycleHook) {
		if action != nil {
			stages = append(stages, stage{name: name, part: at, hook: action, point: point})
		}
	}

	if strategy.Type == appsv1.DeploymentStrategyTypeRecreate {
		params := strategy.RecreateParams
		hook("pre", "pre", beforeShift, params.Pre)
		move(stageDrain, betweenVersions)
		hook("mid", "mid", betweenVersions, params.Mid)
		if !first {
			move(stageProve, shifting)
		}
		move(stageShift, shifting)
		hook("post", "post", afterShift, params.Post)
	} else {
		params, inner := strategy.RollingParams, &appsv1.RecreateDeploymentStrategyParams{}
		// OpenShift hands a first rollout to Recreate, and templates rely on its hooks running then.
		if first && strategy.RecreateParams != nil {
			inner = strategy.RecreateParams
		}
		hook("pre", "pre", beforeShift, params.Pre)
		hook(innerName("pre", params.Pre), "pre", beforeShift, inner.Pre)
		hook("mid", "mid", betweenVersions, inner.Mid)
		move(stageShift, shifting)
		hook(innerName("post", params.Post), "post", afterShift, inner.Post)
		hook("post", "post", afterShift, params.Post)
	}
	// Pods may have failed, or replicas changed, while the post hook ran.
	move(stageConfirm, afterShift)
	move(stageDone, afterShift)
	return stages
}

// innerName keeps a Recreate hook's pod from taking the name of a Rolling hook's.
func innerName(point string, outer *appsv1.LifecycleHook) string {
	if outer != nil {
		return "recreate-" + point
	}
	return point
}
