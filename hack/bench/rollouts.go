package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// The kubelet notices containers once a second, so short rollouts of real pods need many runs.
var workloads = []workload{
	{"real-1", 1, 1, true, 11}, {"real-10", 1, 10, true, 5},
	{"sim-100", 1, 100, false, 5}, {"sim-fleet-50", 50, 2, false, 3}, {"sim-fleet-500", 500, 2, false, 1},
}

func withDefaultPeriod(c *appsv1.DeploymentConfig) {
	c.Spec.Strategy.RollingParams.UpdatePeriodSeconds = nil
}

func (b *bench) rollouts() {
	fmt.Println("\nRollouts in seconds, and their writes (targets: ratio 1.25, deployer pod +3 s, writes 1.5, no LIST)")
	fmt.Printf("%-14s %7s %10s %6s %14s %12s %14s %6s %5s\n", "", "config", "Deployment", "ratio", "default period", "deployer pod", "writes", "ratio", "LISTs")
	for _, w := range workloads {
		if w.real && b.local != nil {
			fmt.Printf("%-14s needs real nodes: sudo hack/with-cluster.sh make bench\n", w.name)
			continue
		}
		fleets := []*fleet{b.newFleet(&configResource, w), b.newFleet(&deploymentResource, w), b.newFleet(&configResource, w, withDefaultPeriod)}
		if w.real {
			fleets = append(fleets, b.newFleet(&configResource, w, fixture.Annotated(extension.ExecutorAnnotation, string(extension.Pod))))
		}
		times := make([][]time.Duration, len(fleets))
		inTurns := func(from, to int) {
			for range w.runs {
				for i := from; i < to; i++ {
					time.Sleep(rand.N(time.Second))
					times[i] = append(times[i], fleets[i].roll(w.count))
				}
			}
		}
		before := b.requests()
		inTurns(0, 2)
		made, rollouts := b.requests().minus(before), float64(w.runs*w.count)
		inTurns(2, len(fleets))

		seconds := func(i int) float64 { return median(times[i]).Seconds() }
		inPod := "-"
		if w.real {
			inPod = fmt.Sprintf("%+.2f", seconds(3)-seconds(0))
		}
		fmt.Printf("%-14s %7.2f %10.2f %6.2f %14.2f %12s %14s %6.2f %5.0f\n", w.name, seconds(0), seconds(1), seconds(0)/seconds(1), seconds(2), inPod,
			fmt.Sprintf("%.1f : %.1f", made.configWrites/rollouts, made.deploymentWrites/rollouts), made.configWrites/made.deploymentWrites, made.lists)
		b.disband(fleets...)
	}
}

func (b *bench) fairness() {
	fmt.Println("\nOne config's rollout in seconds, beside others in another namespace")
	lone := b.newFleet(&configResource, workload{count: 1, replicas: 2})
	fmt.Printf("alone                     %6.2f\n", lone.typical(9, 1).Seconds())

	failing := b.newNamespace()
	must(b.apps.AppsV1().DeploymentConfigs(failing).Create(b.ctx, fixture.Config("web", fixture.Hook("pre", "Retry", "true"),
		func(c *appsv1.DeploymentConfig) { c.Spec.Template.Spec.ServiceAccountName = "missing" }), metav1.CreateOptions{}))
	fmt.Printf("one fails in a loop       %6.2f\n", lone.typical(9, 1).Seconds())

	crowd := b.newFleet(&configResource, workload{count: 500, replicas: 2})
	inParallel(crowd.count, func(i int) error { return crowd.patch(i, templatePatch(2)) })
	var beside time.Duration
	crowdLeft := timed(func() {
		beside = lone.roll(1)
		crowd.awaitVersion(0, crowd.count, 2)
	})
	fmt.Printf("500 roll out at once      %6.2f  (they take another %.2f)\n", beside.Seconds(), crowdLeft.Seconds())
	b.disband(lone, crowd)
	b.remove(failing)
}
