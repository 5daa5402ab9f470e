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
	fmt.Printf("\nMemory of the empty server: %.0f MiB (target 110)\n", empty)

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
