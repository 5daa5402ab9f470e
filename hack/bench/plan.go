package main

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/approval"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const planSteps = 4

func (b *bench) plan() {
	const replicas, runs = 10, 5
	fmt.Printf("\nSeconds that each of %d steps adds to a rollout of %d simulated pods, beyond its waits (target: under 1)\n", planSteps, replicas)
	f := b.newFleet(&configResource, workload{count: 1, replicas: replicas})
	plain := f.typical(runs, 1)
	for _, kind := range []struct {
		name, fields string
		wait         time.Duration
		approve      bool
	}{
		{name: "timed", fields: "for: 1s", wait: time.Second},
		{name: "approved at once", fields: "approve: true", approve: true},
	} {
		var steps []string
		for step := 1; step <= planSteps; step++ {
			steps = append(steps, fmt.Sprintf("{pods: %d, %s}", 2*step, kind.fields))
		}
		f.setting = setting{metadata: fmt.Sprintf(`"annotations":{%q:"steps: [%s]"}`, extension.ReleaseAnnotation, strings.Join(steps, ", "))}
		if f.attend = nil; kind.approve {
			f.attend = f.approveSteps
		}
		fmt.Printf("%-17s %6.2f\n", kind.name, ((f.typical(runs, 1)-plain)/planSteps - kind.wait).Seconds())
	}
	b.disband(f)
}

// approveSteps approves each step of the first config as soon as it asks.
func (f *fleet) approveSteps() {
	for step := 1; step <= planSteps; step++ {
		f.await("the step awaits approval", func() bool {
			rc, err := f.kube.CoreV1().ReplicationControllers(f.namespace).Get(f.ctx, revision.Name(nameOf(0), f.version), metav1.GetOptions{})
			if err != nil {
				return false
			}
			state, _ := revision.From(rc).State() // A New revision has none.
			return state.Step != nil && state.Step.Number == step && state.Step.AwaitsApproval
		})
		must(approval.Approve(f.ctx, f.apps.AppsV1(), f.namespace, &appsv1.DeploymentApproval{Name: nameOf(0), Revision: f.version}, metav1.CreateOptions{}))
	}
}
