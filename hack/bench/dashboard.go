package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/dc-apiserver/dc-apiserver/test/chromium"
)

const dashboardConfigs = 2000

// dashboard measures in a real browser, from the start of the plugin and from the end of a user's request.
func (b *bench) dashboard() {
	browser, stop, err := chromium.Start(b.ctx)
	check(err)
	defer stop()
	lone := b.newFleet(&configResource, workload{replicas: 2})
	lone.grow(1)
	others := b.newCrowd(lone)
	others.grow(dashboardConfigs - 1)
	shows := func(condition string) {
		must(chromedp.Run(browser, chromedp.Poll[bool](condition, chromedp.WithPollingInterval(5*time.Millisecond), chromedp.WithPollingTimeout(time.Minute))))
	}
	count := func(chip string, atLeast int) string {
		return fmt.Sprintf(`Number(document.querySelector("#chip-%s b")?.innerText) >= %d`, chip, atLeast)
	}
	var firstViews, changes []time.Duration
	for range 5 {
		running, stopDashboard := context.WithCancel(b.ctx)
		firstViews = append(firstViews, timed(func() {
			check(chromedp.Do(browser, chromedp.Navigate(must(chromium.Dashboard(running, "--kubeconfig="+b.kubeconfig)))))
			shows(count("", dashboardConfigs))
		}))
		for _, paused := range []bool{true, false, true, false} {
			desynchronize()
			check(lone.patch(0, fmt.Sprintf(`{"spec":{"paused":%t}}`, paused)))
			changes = append(changes, timed(func() { shows(fmt.Sprintf("(%s) === %t", count("Paused", 1), paused)) }))
		}
		stopDashboard()
	}
	fmt.Printf("\nThe dashboard with %d configs (targets: first view 2 s, a change 1 s)\n", dashboardConfigs)
	fmt.Printf("first view: median %.2f s, slowest %.2f s of %d\n", median(firstViews).Seconds(), slices.Max(firstViews).Seconds(), len(firstViews))
	fmt.Printf("a change:   median %.2f s, slowest %.2f s of %d\n", median(changes).Seconds(), slices.Max(changes).Seconds(), len(changes))
	b.disband(lone)
	b.remove(others.namespaces...)
}
