package main

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func (b *bench) fairness() {
	fmt.Println("\nOne config's rollout in seconds, beside others in other namespaces (target: under 5)")
	lone := b.newFleet(&configResource, workload{count: 1, replicas: 2})
	fmt.Printf("alone                %6.2f\n", lone.typical(9, 1).Seconds())

	// The cluster refuses its hook pod, again and again.
	failing := b.newNamespace()
	must(b.apps.AppsV1().DeploymentConfigs(failing).Create(b.ctx, fixture.Config("web", fixture.Hook("pre", "Retry", "true"),
		func(c *appsv1.DeploymentConfig) { c.Spec.Template.Spec.ServiceAccountName = "missing" }), metav1.CreateOptions{}))
	fmt.Printf("one fails in a loop  %6.2f\n", lone.typical(9, 1).Seconds())

	// With the smallest crowd, the lone rollout competes with the first wave of the crowd's rollouts.
	b.besideCrowd(lone, 50, 1)
	b.besideCrowd(lone, 500, 1)
	b.besideCrowd(lone, 500, 50)
	b.disband(lone)
	b.remove(failing)
}

func (b *bench) besideCrowd(lone *fleet, configs, namespaces int) {
	var crowd []*fleet
	for range namespaces {
		crowd = append(crowd, b.newFleet(&configResource, workload{count: configs / namespaces, replicas: 2}))
	}
	inParallel(configs, func(i int) error { return crowd[i%namespaces].changeTemplate(i/namespaces, 2) })
	var beside time.Duration
	crowdLeft := timed(func() {
		beside = lone.roll(1)
		for _, f := range crowd {
			f.awaitVersion(0, f.count, 2)
		}
	})
	fmt.Printf("%3d in %2d namespaces %6.2f, and they %.2f from the same moment\n", configs, namespaces, beside.Seconds(), crowdLeft.Seconds())
	b.disband(crowd...)
}
