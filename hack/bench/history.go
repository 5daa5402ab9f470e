package main

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// history compares two fresh starts, so that garbage from the rollouts does not count as memory use.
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
