package main

import (
	"fmt"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// churn gives each round a new namespace, so that a map that never forgets a name shows up as growing memory.
func (b *bench) churn() {
	const rounds, configs, rolloutsEach = 10, 250, 4
	fmt.Println("\nAfter rounds that create, roll out and delete configs (target: a plateau)")
	fmt.Printf("%9s %14s %11s %14s\n", "rollouts", "live heap MiB", "goroutines", "metric series")
	for round := 1; round <= rounds; round++ {
		f := b.newFleet(&configResource, workload{replicas: 1})
		f.template = fixture.With(f.template, fixture.Annotated(extension.ReloadAnnotation, "true"))
		f.grow(configs)
		for range rolloutsEach - 1 {
			f.roll(configs)
		}
		b.disband(f)
		leader := b.leader()
		fmt.Printf("%9d %14.1f %11.0f %14d\n", round*configs*rolloutsEach, leader.sum("go_gc_heap_live_bytes")/(1<<20), leader.sum("go_goroutines"), len(leader))
	}
}
