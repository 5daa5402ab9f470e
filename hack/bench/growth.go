package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (b *bench) emptyServer() {
	const foreign = 10_000
	b.restart()
	empty := b.memory()
	fmt.Printf("\nMemory of the empty server: %.0f MiB (target 150)\n", empty)

	namespace := b.newNamespace()
	pods := b.kube.CoreV1().Pods(namespace)
	inParallel(foreign, func(i int) error {
		_, err := pods.Create(b.ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: nameOf(i), Labels: map[string]string{"app": "foreign"}},
			Spec:       corev1.PodSpec{SchedulerName: "none", SchedulingGates: []corev1.PodSchedulingGate{{Name: "never"}}, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		}, metav1.CreateOptions{})
		return err
	})
	fmt.Printf("With %d pods that are not ours: %+.0f MiB (target 20)\n", foreign, b.memory()-empty)
	b.remove(namespace)
}

func (b *bench) growth() {
	fmt.Println("\nGrowth in one namespace (targets: rollout 1.5 times, memory and start-up 10 times, 1024 MiB, no idle writes)")
	fmt.Printf("%8s %10s %10s %10s %12s\n", "configs", "rollout s", "memory MiB", "start-up s", "idle writes")
	// The others have one revision each and no pods, which would measure the host.
	f := b.newFleet(&configResource, workload{count: 1, replicas: 2})
	f.template.Spec.Replicas = 0
	for _, count := range []int{500, 5000} {
		f.grow(count)
		memory := b.memory()
		rollout := f.typical(21, 1)
		startUp := b.restart()
		before := b.requests()
		memory = max(memory, b.memory())
		fmt.Printf("%8d %10.3f %10.0f %10.1f %12.0f\n", count, rollout.Seconds(), memory, startUp.Seconds(), b.requests().minus(before).configWrites)
	}
	f.stop()
}
