package main

import (
	"fmt"
	"time"
)

func (b *bench) latency() {
	const objects = 100
	fmt.Printf("\nRequests in milliseconds, median of %d (target for get, list, scale and update: ratio 2, and 3 at most)\n", objects)
	fmt.Printf("%-16s %7s %10s %6s\n", "", "config", "Deployment", "ratio")
	// A rest after each request keeps the controllers' work out of the next one's time.
	configs, deployments := b.newFleet(&configResource, workload{}), b.newFleet(&deploymentResource, workload{})
	for _, operation := range []struct {
		name string
		do   func(f *fleet, i int) error
	}{
		{"create", (*fleet).create},
		// Paused objects start no rollouts. This one is not reported.
		{"", func(f *fleet, i int) error { return f.patch(i, `{"spec":{"paused":true}}`) }},
		{"get", func(f *fleet, i int) error { return f.request("GET").Name(nameOf(i)).Do(f.ctx).Error() }},
		{"list of 100", func(f *fleet, _ int) error { return f.request("GET").Do(f.ctx).Error() }},
		{"template update", func(f *fleet, i int) error { return f.changeTemplate(i, 2) }},
		{"scale", func(f *fleet, i int) error { return f.patch(i, `{"spec":{"replicas":1}}`, "scale") }},
	} {
		var times [2][]time.Duration
		for i := range objects {
			for side, f := range []*fleet{configs, deployments} {
				times[side] = append(times[side], timed(func() { check(operation.do(f, i)) }))
				time.Sleep(30 * time.Millisecond)
			}
		}
		if own, native := median(times[0]).Seconds()*1000, median(times[1]).Seconds()*1000; operation.name != "" {
			fmt.Printf("%-16s %7.2f %10.2f %6.2f\n", operation.name, own, native, own/native)
		}
	}
	b.disband(configs, deployments)
}
