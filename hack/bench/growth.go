package main

import (
	"fmt"
	"time"
)

func (b *bench) growth() {
	fmt.Printf("\nGrowth over %d namespaces, with %d revisions each and templates of %.1f kB\n", crowdNamespaces, crowdRevisions, templateKB())
	fmt.Println("(targets: rollout 1.5 times, 1024 MiB, a change of leader 30 s, no idle writes)")
	fmt.Printf("%8s %10s %11s %14s %12s %17s %12s\n", "configs", "rollout s", "memory MiB", "live heap MiB", "hand-over s", "after a crash s", "idle writes")
	lone := b.newFleet(&configResource, workload{replicas: 2})
	lone.realSize = true
	lone.grow(1)
	others := b.newCrowd(lone)
	for _, count := range []int{b.mostConfigs / 10, b.mostConfigs} {
		others.grow(count - 1)
		memory, heap := b.memory(), b.leader().sum("go_gc_heap_live_bytes")/(1<<20)
		rollout := lone.typical(21, 1)
		memory = max(memory, b.memory())
		handOver := b.changeLeader(lone, false)
		memory = max(memory, b.memory())
		crash := b.changeLeader(lone, true)
		memory = max(memory, b.memory())
		before := b.requests()
		time.Sleep(idlePeriod)
		fmt.Printf("%8d %10.3f %11.0f %14.0f %12.1f %17.1f %12.0f\n", count, rollout.Seconds(), memory, heap, handOver.Seconds(), crash.Seconds(), b.requests().minus(before).configWrites)
	}
	b.withPolicies(lone)
	lone.stop()
}

const idlePeriod = 20 * time.Second
