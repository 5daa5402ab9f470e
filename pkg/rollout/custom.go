package rollout

import (
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// custom leaves the rollout to the user's program. One that calls openshift-deploy gets Rolling with its defaults.
type custom struct{ rolling }

func newCustom() strategy {
	params := &appsv1.RollingDeploymentStrategyParams{}
	appsv1.SetDefaults_RollingDeploymentStrategyParams(params)
	return custom{rolling{params: params}}
}

// restore switches at once if the user's program has succeeded. After a failure it goes back without losing capacity.
func (custom) restore(current fleet, replicas int, ended revision.Phase) fleet {
	if ended == revision.Complete {
		return rollingMove(current, bounds{replicas: replicas, unavailable: replicas}, replicas)
	}
	return rollingMove(current, bounds{replicas: replicas, surge: replicas}, replicas)
}

func (custom) minAvailable(replicas int) int { return replicas }
