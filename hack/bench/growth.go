package main

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// history compares two fresh starts, so that what the rollouts left behind in the heap does not count.
func (b *bench) history() {
	const configs, added = 300, 10
	f := b.newFleet(&configResource, workload{count: configs})
	for range added {
		f.roll(configs)
	}
	b.restart()
	long := b.memory()
	inParallel(configs, func(i int) error { return f.patch(i, `{"spec":{"revisionHistoryLimit":0}}`) })
	b.await("the history is pruned", func() bool {
		time.Sleep(time.Second)
		kept := must(b.kube.CoreV1().ReplicationControllers(f.namespace).List(b.ctx, metav1.ListOptions{Limit: configs + 1}))
		return len(kept.Items) == configs
	})
	b.restart()
	fmt.Printf("\nMemory for each of %d older revisions: %.0f KiB\n", configs*added, 1024*(long-b.memory())/(configs*added))
	b.disband(f)
}

func (b *bench) growth() {
	fmt.Println("\nGrowth in one namespace (targets: rollout 1.5 times, memory and start-up 10 times, 1024 MiB, no idle writes)")
	fmt.Printf("%8s %10s %10s %10s %12s\n", "configs", "rollout s", "memory MiB", "start-up s", "idle writes")
	// The others have one revision each, and no pods: those would measure the host.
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
