package main

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func (b *bench) fairness() {
	fmt.Println("\nOne config's rollout in seconds, beside others in another namespace (target: it does not wait for them)")
	lone := b.newFleet(&configResource, workload{count: 1, replicas: 2})
	fmt.Printf("alone                %6.2f\n", lone.typical(9, 1).Seconds())

	// The cluster refuses its hook pod, again and again.
	failing := b.newNamespace()
	must(b.apps.AppsV1().DeploymentConfigs(failing).Create(b.ctx, fixture.Config("web", fixture.Hook("pre", "Retry", "true"),
		func(c *appsv1.DeploymentConfig) { c.Spec.Template.Spec.ServiceAccountName = "missing" }), metav1.CreateOptions{}))
	fmt.Printf("one fails in a loop  %6.2f\n", lone.typical(9, 1).Seconds())

	crowd := b.newFleet(&configResource, workload{count: 500, replicas: 2})
	inParallel(crowd.count, func(i int) error { return crowd.changeTemplate(i, 2) })
	var beside time.Duration
	crowdLeft := timed(func() {
		beside = lone.roll(1)
		crowd.awaitVersion(0, crowd.count, 2)
	})
	fmt.Printf("500 roll out at once %6.2f, and they %.2f from the same moment\n", beside.Seconds(), crowdLeft.Seconds())
	b.disband(lone, crowd)
	b.remove(failing)
}
