package rollout

import (
	"time"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// strategy is all that differs between the strategy types. Its methods are arithmetic and change nothing.
type strategy interface {
	// stages lists a rollout's stages in order. first says that no revision has completed before.
	stages(first bool) []stage
	// move returns the next resize towards a number of available pods of the target.
	move(fleet, moveRequest) move
	// updatePeriod is the least time between two scale-ups of the target.
	updatePeriod() time.Duration
	// oldPodsLeft counts what the rollout has yet to remove, as a measure of progress.
	oldPodsLeft(fleet) int
	// scaleUp adds the pods for a rise of spec.replicas from before, without advancing the rollout.
	scaleUp(o *observed, at stageInfo, current fleet, before int) fleet
	// restore returns the next resize towards replicas pods of the serving revision, after the newest ended in this phase.
	restore(current fleet, replicas int, ended revision.Phase) fleet
	// minAvailable is the number of available pods below which the strategy never scales.
	minAvailable(replicas int) int
}

type moveRequest struct {
	replicas, goal            int
	sinceScaleUp, sinceUpdate time.Duration
}

type move struct {
	next fleet
	// arrived says that the goal is reached, if next changes no size.
	arrived bool
	// delay is set if the strategy has postponed a resize, and paced if it did so for updatePeriodSeconds.
	delay time.Duration
	paced bool
}

func strategyOf(config *appsv1.DeploymentConfig) strategy {
	switch settings := config.Spec.Strategy; settings.Type {
	case appsv1.DeploymentStrategyTypeRecreate:
		return recreate{settings.RecreateParams}
	case appsv1.DeploymentStrategyTypeRolling:
		return rolling{params: settings.RollingParams, firstRollout: settings.RecreateParams}
	}
	return newCustom()
}

// MinAvailable is the number of available pods below which the config's strategy never scales.
func MinAvailable(config *appsv1.DeploymentConfig) int32 {
	return int32(strategyOf(config).minAvailable(int(config.Spec.Replicas)))
}
